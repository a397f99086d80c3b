//! Whose name goes on commits, and whether they are signed.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use wreck_it_core::{CommitId, Problem};

use super::objects::{Authorship, BOT_EMAIL, BOT_NAME};
use super::{Repo, Settings};
use crate::{Error, Result};

/// Every commit that can reach a branch is written by [`Committer::write`].
#[derive(Clone, Debug)]
pub struct Committer {
    /// The author, as `git commit` gives it to hooks, and the committer if the user has none.
    pub(crate) env: Vec<(&'static str, String)>,
    signs: bool,
}

impl Committer {
    /// Finds out now, before any agent is paid, whether commits can be made and signed.
    pub async fn prove(repo: &Repo, settings: &Settings, in_ci: bool) -> Result<Self> {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        let has_email = |key, variable| {
            let configured = |key| settings.get(key).is_some_and(|email| !email.is_empty());
            configured("user.email") || configured(key) || is_set(variable) || is_set("EMAIL")
        };
        // With no address git makes one up from the host's name, which nobody wants in their history.
        let has_emails = has_email("author.email", "GIT_AUTHOR_EMAIL")
            && has_email("committer.email", "GIT_COMMITTER_EMAIL");
        let author = repo.git("var GIT_AUTHOR_IDENT").text().await.unwrap_or_default();
        let author =
            author.split_once(" <").and_then(|(name, rest)| Some((name, rest.split_once('>')?.0)));
        let env = match (author.filter(|_| has_emails), in_ci) {
            (Some((name, email)), _) => {
                vec![("GIT_AUTHOR_NAME", name), ("GIT_AUTHOR_EMAIL", email)]
            }
            (None, true) => vec![
                ("GIT_AUTHOR_NAME", BOT_NAME),
                ("GIT_AUTHOR_EMAIL", BOT_EMAIL),
                ("GIT_COMMITTER_NAME", BOT_NAME),
                ("GIT_COMMITTER_EMAIL", BOT_EMAIL),
            ],
            (None, false) => {
                let fix = "Run `git config --global user.name \"Your Name\"` and \
                           `git config --global user.email you@example.com`.";
                return Err(Problem::new(
                    "git has no user.name and user.email to commit with",
                    fix,
                )
                .into());
            }
        };
        let env = env.into_iter().map(|(name, value)| (name, value.to_owned())).collect();
        let committer = Self { env, signs: settings.is_on("commit.gpgsign") };
        if committer.signs {
            let nowhere = repo.empty_root()?;
            committer.write(repo, &nowhere, &nowhere, b"Trial signature\n", None).await?;
        }
        Ok(committer)
    }

    /// Moves a task's commit onto another, as a rebase would: same author and message, signed again,
    /// no hooks. Gives `onto` itself if it has the change already, and the paths on a conflict.
    pub async fn restack(
        &self,
        repo: &Repo,
        commit: &CommitId,
        onto: &CommitId,
    ) -> Result<Result<CommitId, Vec<std::path::PathBuf>>> {
        let base = repo.base_of(commit)?;
        if base == *onto {
            return Ok(Ok(commit.clone()));
        }
        let replay = repo.replay(&base, commit, onto)?;
        if !replay.conflicts.is_empty() {
            return Ok(Err(replay.conflicts));
        }
        if repo.same_files(&replay.draft, onto)? {
            return Ok(Ok(onto.clone()));
        }
        let original = repo.authorship(commit)?;
        self.write(repo, &replay.draft, onto, &original.message, Some(&original)).await.map(Ok)
    }

    /// Writes a commit with the files of `draft`, and signs it if the user's commits are signed.
    pub(crate) async fn write(
        &self,
        repo: &Repo,
        draft: &CommitId,
        parent: &CommitId,
        message: &[u8],
        original: Option<&Authorship>,
    ) -> Result<CommitId> {
        let parents = if repo.is_empty_root(parent)? { &[][..] } else { &[parent] };
        self.write_on(repo, draft, parents, message, original).await
    }

    /// Writes a merge commit with the files of `draft`.
    pub async fn merge(
        &self,
        repo: &Repo,
        draft: &CommitId,
        parents: [&CommitId; 2],
        message: &str,
    ) -> Result<CommitId> {
        self.write_on(repo, draft, &parents, message.as_bytes(), None).await
    }

    async fn write_on(
        &self,
        repo: &Repo,
        draft: &CommitId,
        parents: &[&CommitId],
        message: &[u8],
        original: Option<&Authorship>,
    ) -> Result<CommitId> {
        let git = repo
            .git("commit-tree")
            .args(self.signs.then_some("--gpg-sign"))
            .arg(repo.tree_id(draft)?.to_string());
        let git = git.args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]));
        let git = git.with(|program| {
            let program = program.may_prompt(self.signs).input(message).envs(&self.env);
            match original {
                Some(Authorship { name, email, time, .. }) => program
                    .env("GIT_AUTHOR_NAME", OsStr::from_bytes(name))
                    .env("GIT_AUTHOR_EMAIL", OsStr::from_bytes(email))
                    .env("GIT_AUTHOR_DATE", format!("@{time}")),
                None => program,
            }
        });
        match git.commit_id().await {
            Err(Error::Git { output, .. }) if self.signs => {
                let fix = "Make signing work with no prompt, for example by adding the key to \
                           ssh-agent or gpg-agent, or turn commit.gpgSign off.";
                Err(Problem::new(format!("commits cannot be signed: {output}"), fix).into())
            }
            other => other,
        }
    }
}

impl std::fmt::Display for Committer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [name, email] = [0, 1].map(|at| &self.env[at].1);
        write!(f, "{name} <{email}>{}", if self.signs { ", signed" } else { "" })
    }
}
