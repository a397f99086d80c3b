//! Fetching and pushing. Nothing here is ever forced on a remote.

use std::path::Path;
use std::time::Duration;

use wreck_it_core::{CommitId, Problem};

use super::{Git, Repo, Settings};
use crate::files::{self, Lock};
use crate::process::Program;
use crate::{Error, Result, process, variable};

const PATIENCE: Duration = Duration::from_mins(15);

/// The variable that has the job's token.
fn token_variable() -> Option<&'static str> {
    ["GITHUB_TOKEN", "GH_TOKEN"].into_iter().find(|name| variable(name).is_some())
}

/// Lets git sign in to GitHub with the job's token, which a careful workflow does not leave in the
/// checkout. It is asked only by that server, and only if the user's own helpers have no answer.
/// `token` is shell text that expands to it.
fn signing_in(token: Option<String>) -> Program {
    let server = variable("GITHUB_SERVER_URL").unwrap_or_else(|| "https://github.com".to_owned());
    let setting = token.map(|token| format!("credential.{server}.helper=!f() {{ echo username=x-access-token; echo \"password={token}\"; }}; f"));
    Program::new("git").args(setting.iter().flat_map(|setting| ["-c", setting]))
}

fn with_token() -> Program {
    signing_in(token_variable().map(|name| format!("${name}")))
}

/// Hooks inherit git's environment and may run an agent's code, so the token waits in a file.
fn with_token_out_of_sight(file: &Path) -> Result<Program> {
    let token = token_variable().and_then(variable);
    token.iter().try_for_each(|token| files::write(file, token))?;
    let reading = format!("$(cat {})", process::quote(&file.to_string_lossy()));
    Ok(signing_in(token.map(|_| reading)).without_own_secrets())
}

impl Repo {
    /// The remote that `git push` would use for this branch.
    pub async fn push_remote(&self, settings: &Settings, branch: &str) -> Result<String> {
        let remotes = self.git("remote").text().await?;
        let remotes: Vec<&str> = remotes.lines().collect();
        let keys = [
            format!("branch.{branch}.pushremote"),
            "remote.pushdefault".into(),
            format!("branch.{branch}.remote"),
        ];
        let configured = keys.iter().filter_map(|key| settings.get(key)).map(ToString::to_string);
        let only = (remotes.len() == 1).then(|| remotes[0].to_owned());
        let mut candidates = configured.chain(["origin".to_owned()]).chain(only);
        candidates.find(|name| remotes.contains(&name.as_str())).ok_or_else(|| {
            let fix = "Add one with `git remote add origin URL`.";
            Problem::new(format!("there is no remote to push {branch} to"), fix).into()
        })
    }

    pub async fn remote_url(&self, remote: &str) -> Result<String> {
        self.git("config --get").arg(format!("remote.{remote}.url")).text().await
    }

    fn remote_git(&self, git: Program, hooks: &Path, words: &'static str) -> Git {
        let mut setting = std::ffi::OsString::from("core.hooksPath=");
        setting.push(hooks);
        let program = git.args(["-c".into(), setting]);
        Git::from_program(program.env("LC_ALL", "C"), &self.root, words)
    }

    /// Runs no hook, and gives up on a remote that has gone silent.
    async fn talk(&self, words: &'static str, args: &[&str]) -> Result<()> {
        let roster = self.own_dir().join(format!("remote-{}", std::process::id()));
        // Two fetches at once would meet on the lock of a ref, or of the shallow list.
        let _lock = Lock::take(&self.own_dir().join("remote.lock")).await?;
        let git = self.remote_git(with_token(), "/dev/null".as_ref(), words).args(args);
        let done =
            tokio::time::timeout(PATIENCE, git.with(|program| program.on_roster(&roster)).run())
                .await;
        if done.is_err() {
            process::end_all(&roster).await?;
        }
        done.map_err(|_| Problem::new("the remote does not answer", "Run it again later."))?
            .map(drop)
    }

    /// The tip of a branch on the remote, which is then in this repository. `None` if it has no such branch.
    pub async fn fetch_branch(&self, remote: &str, branch: &str) -> Result<Option<CommitId>> {
        self.fetch_into(
            remote,
            &format!("refs/heads/{branch}"),
            &format!("refs/remotes/{remote}/{branch}"),
            &[],
        )
        .await
    }

    /// The same for a branch whose history is of no use, so that a shallow clone stays small.
    pub(super) async fn fetch_tip(&self, remote: &str, branch: &str) -> Result<Option<CommitId>> {
        let depth: &[&str] = if self.is_shallow() { &["--depth=1"] } else { &[] };
        self.fetch_into(
            remote,
            &format!("refs/heads/{branch}"),
            &format!("refs/remotes/{remote}/{branch}"),
            depth,
        )
        .await
    }

    pub async fn fetch_pull(&self, remote: &str, number: u64) -> Result<Option<CommitId>> {
        self.fetch_into(
            remote,
            &format!("refs/pull/{number}/head"),
            &format!("refs/wreck-it/pull/{number}"),
            &[],
        )
        .await
    }

    /// Gives a shallow clone the whole history of a branch, without which no merge can be worked out.
    pub async fn deepen(&self, remote: &str, branch: &str) -> Result<()> {
        if self.is_shallow() {
            self.fetch_into(
                remote,
                &format!("refs/heads/{branch}"),
                &format!("refs/remotes/{remote}/{branch}"),
                &["--unshallow"],
            )
            .await?;
        }
        Ok(())
    }

    fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }

    async fn fetch_into(
        &self,
        remote: &str,
        theirs: &str,
        ours: &str,
        options: &[&str],
    ) -> Result<Option<CommitId>> {
        let refspec = format!("+{theirs}:{ours}");
        let args = [options, &["--", remote, &refspec]].concat();
        match self
            .talk("fetch --quiet --no-tags --no-write-fetch-head --no-recurse-submodules", &args)
            .await
        {
            Err(Error::Git { output, .. }) if output.contains("couldn't find remote ref") => {
                Ok(None)
            }
            Err(error) => Err(error),
            Ok(()) => self.resolve(ours).await,
        }
    }

    /// Moves a branch of wreck-it's own on the remote or, with no commit, deletes it. No hook runs.
    pub async fn push_own(
        &self,
        remote: &str,
        commit: Option<&CommitId>,
        branch: &str,
    ) -> Result<()> {
        let refspec = format!("{}:refs/heads/{branch}", commit.map_or("", CommitId::as_str));
        self.talk("push --quiet --no-follow-tags --recurse-submodules=no --", &[remote, &refspec])
            .await
    }

    /// Pushes a commit to the remote's branch of this name, never by force. The user's hooks run.
    /// Ends the push, and all that it started, when `give_up` resolves.
    pub async fn push(
        &self,
        remote: &str,
        commit: &CommitId,
        branch: &str,
        give_up: impl Future<Output = ()>,
    ) -> Result<()> {
        let scratch = files::scratch_dir()?;
        let roster = scratch.path().join("roster");
        let git = match self.hooks_dir.join("pre-push").exists() {
            true => with_token_out_of_sight(&scratch.path().join("token"))?,
            false => with_token(),
        };
        let push = self.remote_git(git, &self.hooks_dir, "push --quiet --");
        let push = push.args([remote, &format!("{commit}:refs/heads/{branch}")]);
        let pushed = tokio::select! {
            pushed = push.with(|program| program.on_roster(&roster)).run() => pushed.map(drop),
            () = give_up => Err(Problem::new("the push did not finish", "Push again.").into()),
        };
        process::end_all(&roster).await?;
        pushed
    }
}
