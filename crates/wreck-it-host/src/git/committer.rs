//! Whose name goes on commits, and whether they are signed.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use wreck_it_core::{CommitId, Problem};

use super::objects::{BOT_EMAIL, BOT_NAME};
use super::{Git, Repo, Settings};
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct Committer {
    /// The identity to use where the user has none.
    pub(crate) env: Vec<(&'static str, &'static str)>,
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
        let identified = has_email("author.email", "GIT_AUTHOR_EMAIL")
            && has_email("committer.email", "GIT_COMMITTER_EMAIL")
            && repo.git("var GIT_COMMITTER_IDENT").run().await.is_ok();
        let env = match (identified, in_ci) {
            (true, _) => Vec::new(),
            (false, true) => vec![
                ("GIT_AUTHOR_NAME", BOT_NAME),
                ("GIT_AUTHOR_EMAIL", BOT_EMAIL),
                ("GIT_COMMITTER_NAME", BOT_NAME),
                ("GIT_COMMITTER_EMAIL", BOT_EMAIL),
            ],
            (false, false) => {
                let fix = "Run `git config --global user.name \"Your Name\"` and \
                           `git config --global user.email you@example.com`.";
                return Err(Problem::new(
                    "git has no user.name and user.email to commit with",
                    fix,
                )
                .into());
            }
        };
        let committer = Self { env, signs: settings.is_on("commit.gpgsign") };
        committer.prove_signing(repo).await?;
        Ok(committer)
    }

    /// Signs a commit that goes nowhere, if commits are to be signed.
    pub async fn prove_signing(&self, repo: &Repo) -> Result<()> {
        if !self.signs {
            return Ok(());
        }
        match self.commit_tree(repo, &repo.empty_root()?, b"Trial signature\n")?.run().await {
            Err(Error::Git { output, .. }) => {
                let fix = "Make signing work with no prompt, for example by adding the key to \
                           ssh-agent or gpg-agent, or turn commit.gpgSign off.";
                Err(Problem::new(format!("commits cannot be signed: {output}"), fix).into())
            }
            other => other.map(drop),
        }
    }

    /// Moves a task's commit onto another, as a rebase would: same author and message, signed again,
    /// no hooks. Gives `onto` itself if it has the change already, and the paths on a conflict.
    pub async fn restack(
        &self,
        repo: &Repo,
        commit: &CommitId,
        onto: &CommitId,
    ) -> Result<Result<CommitId, Vec<std::path::PathBuf>>> {
        let base = repo.parent(commit)?.map_or_else(|| repo.empty_root(), Ok)?;
        let starts_history = repo.is_empty_root(onto)?;
        if base == *onto && !starts_history {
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
        let git = self.commit_tree(repo, &replay.draft, &original.message)?.with(|program| {
            program
                .env("GIT_AUTHOR_NAME", OsStr::from_bytes(&original.name))
                .env("GIT_AUTHOR_EMAIL", OsStr::from_bytes(&original.email))
                .env("GIT_AUTHOR_DATE", format!("@{}", original.time))
        });
        let git = if starts_history { git } else { git.args(["-p", onto.as_str()]) };
        Ok(Ok(git.commit_id().await?))
    }

    fn commit_tree(&self, repo: &Repo, files_of: &CommitId, message: &[u8]) -> Result<Git> {
        let git = repo.git("commit-tree").args(self.signs.then_some("--gpg-sign"));
        Ok(git.arg(repo.tree_id(files_of)?.to_string()).with(|program| {
            let program = program.input(message);
            self.env.iter().fold(program, |program, (name, value)| program.env(name, value))
        }))
    }
}
