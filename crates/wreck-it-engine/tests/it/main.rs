//! The engine as a library, with an executor that works elsewhere and is asked until it is done.

#![allow(clippy::unwrap_used)]

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use wreck_it_core::{
    AgentError, Assignment, Executor, Observer, Profile, Progress, Refusal, StopReason, Team, Work,
    async_trait,
};
use wreck_it_engine::{Choice, Project, Run, Scope};
use wreck_it_testkit::Sandbox;

/// Answers "still working" twice for each attempt. Its first commit fails the check.
struct Remote {
    commits: [String; 2],
    calls: AtomicUsize,
}

#[async_trait]
impl Executor for Remote {
    async fn profile(&self) -> Result<Profile, Refusal> {
        Ok(Profile::new("scripted"))
    }

    fn may_be_a_script(&self) -> bool {
        true
    }

    async fn advance(
        &self,
        _: &Assignment<'_>,
        _: &mut dyn Observer,
    ) -> Result<Progress, AgentError> {
        let call = self.calls.fetch_add(1, Ordering::Relaxed);
        if call % 3 < 2 {
            return Ok(Progress::StillWorking { ask_again_in: Duration::from_millis(1) });
        }
        let work = Work::Commit(self.commits[call / 3].clone().try_into().unwrap());
        Ok(Progress::Candidate { work, message: String::new() })
    }
}

/// The engine runs in this process, so the test starts itself again inside a sandbox.
#[test]
fn a_commit_from_elsewhere_is_guarded_checked_and_landed_like_any_other() {
    if let Ok(commits) = std::env::var("REMOTE_COMMITS") {
        return tokio::runtime::Runtime::new().unwrap().block_on(run_with(&commits));
    }
    let mut repo = Sandbox::new(std::env::current_exe().unwrap());
    repo.tasks("a");
    let commits = repo.sh(
        "for text in wrong right; do git switch -q --detach main; mkdir .wreck-it; echo $text > a.txt
         echo > .wreck-it/own; git add a.txt .wreck-it; git commit -qm Theirs; git rev-parse HEAD; done; git switch -q main",
    );
    repo.set_env("REMOTE_COMMITS", commits);
    repo.run("wreck-it a_commit_from_elsewhere").exits(0).says("1 passed");
    assert_eq!((repo.landed().as_str(), repo.read("a.txt").as_str()), ("a", "right\n"));
    assert_eq!(repo.committed(), "README.md a.txt");
}

async fn run_with(commits: &str) {
    let (wrong, right) = commits.split_once('\n').unwrap();
    let remote = Arc::new(Remote {
        commits: [wrong.to_owned(), right.to_owned()],
        calls: AtomicUsize::new(0),
    });
    let mut project = Project::open(".".as_ref(), Choice::default()).await.unwrap();
    project.config.verify_command = Some("! grep -qs wrong a.txt".to_owned());
    let run = Run::prepare(project, Team::new(remote.clone()), Scope::default()).await.unwrap();
    let ending = run.execute(Box::new(|_, _, _| {}), std::future::pending()).await.unwrap();
    assert_eq!(
        (ending.reason, ending.attempts, remote.calls.load(Ordering::Relaxed)),
        (StopReason::Finished, 2, 6)
    );
}
