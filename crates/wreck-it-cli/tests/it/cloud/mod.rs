//! Runs from CI, against a fake GitHub with a scripted cloud agent. Each job starts from a fresh, shallow clone.

mod action;
mod faults;
mod merging;
mod roles;
mod state;
mod troubles;
mod upkeep;

use serde_json::Value;
use wreck_it_testkit::{FakeGitHub, Finished, Sandbox};

use crate::BINARY;

const FRESH_CLONE: &str = r#"rm -rf "$OUT/job"; git clone -q --depth 1 "file://$OUT/origin" "$OUT/job"; cd "$OUT/job"; echo $$ > "$OUT/pid""#;
const WRITES_ITS_FILE: &str = "echo $ID > $ID.txt";
/// Notes each tree that it has passed.
const CHECK: &str = r#"[ ! -e broken ] || { echo "the sum is wrong"; exit 1; }; echo "passed $(git rev-parse 'HEAD^{tree}')""#;

struct Hosted {
    repo: Sandbox,
    github: FakeGitHub,
}

impl Hosted {
    /// The tasks are as for [`Sandbox::tasks`].
    fn with(tasks: &str) -> Self {
        Self::prepared(|repo| repo.tasks(tasks))
    }

    fn with_json(tasks: &Value) -> Self {
        Self::prepared(|repo| repo.tasks_json(tasks))
    }

    fn prepared(prepare: impl FnOnce(&Sandbox)) -> Self {
        let mut repo = Sandbox::new(BINARY);
        repo.write("check.sh", CHECK);
        repo.write(".wreck-it/config.toml", "verify_command = 'sh check.sh'\n");
        prepare(&repo);
        repo.sh("git add -A; git commit -qm 'The plan'");
        let github = FakeGitHub::behind(&mut repo);
        Self { repo, github }
    }

    /// Any command, as a step of a workflow.
    #[track_caller]
    fn job(&self, command: &str) -> Finished {
        self.repo.run(&format!("{FRESH_CLONE}; export GITHUB_ACTIONS=true; {command}"))
    }

    #[track_caller]
    fn run(&self, flags: &str) -> Finished {
        self.job(&format!("exec wreck-it run --headless {flags}"))
    }

    /// The agent does what it has been asked to, and a run follows.
    #[track_caller]
    fn turn(&self, agent: &str) -> Finished {
        self.github.world().agent_works(agent);
        self.run("")
    }

    fn origin(&self, script: &str) -> String {
        self.github.world().sh(script)
    }

    fn merged(&self) -> String {
        let trailers = self
            .origin("git log main --reverse --format='%(trailers:key=Wreck-It-Task,valueonly)'");
        trailers.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Whether the last job ran the check on a tree, and it passed.
    fn has_checked(&self, tree: &str) -> bool {
        self.checked_trees().contains(tree)
    }

    fn checked_trees(&self) -> String {
        self.repo.run(r#"cat "$OUT"/job/.git/wreck-it/shared/*/attempts/*/checks.log"#).stdout
    }

    fn comments_on(&self, number: usize) -> Vec<String> {
        self.github.world().issue(number).comments.iter().map(|(_, body, _)| body.clone()).collect()
    }

    /// Each issue and pull request, as `i` or `p`, in capitals while it is open.
    fn board(&self) -> String {
        let mark = |it: &wreck_it_testkit::Issue| {
            ['I', 'i', 'P', 'p'][2 * usize::from(it.pull.is_some()) + usize::from(it.is_closed)]
        };
        self.github.world().issues.iter().map(mark).collect()
    }
}
