//! Pushing.

use wreck_it_core::{CommitId, Problem};

use super::{Git, Repo, Settings};
use crate::{Result, process};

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
            let fix = "Add one with `git remote add origin URL`, or leave out --push.";
            Problem::new(format!("there is no remote to push {branch} to"), fix).into()
        })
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
        let roster = self.own_dir().join(format!("push-{}", std::process::id()));
        let push = Git::with_hooks(&self.root, &self.hooks_dir, "push --quiet --");
        let push = push.args([remote, &format!("{commit}:refs/heads/{branch}")]);
        let pushed = tokio::select! {
            pushed = push.with(|program| program.on_roster(&roster)).run() => pushed.map(drop),
            () = give_up => Err(Problem::new("the push did not finish", "Push again.").into()),
        };
        process::end_all(&roster).await?;
        pushed
    }
}
