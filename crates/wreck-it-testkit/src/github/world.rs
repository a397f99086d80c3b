//! What the fake GitHub knows, and what its agent and its people do.

use std::path::PathBuf;
use std::process::Command;

pub(super) const USER: &str = "maintainer";
pub(super) const AGENT: &str = "copilot-swe-agent";

/// How the repository's CI behaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ci {
    /// It fails on a commit that has a file named `red`.
    #[default]
    Runs,
    Absent,
    Pending,
    /// It waits for approval, and then runs.
    Held,
}

#[derive(Debug, Default)]
pub struct World {
    /// Pull requests are among them, as on GitHub. Each one's number is its position plus one.
    pub issues: Vec<Issue>,
    pub ci: Ci,
    pub wants_reviews: bool,
    pub has_merge_queue: bool,
    pub has_no_agent: bool,
    pub has_an_apps_token: bool,
    /// Those that count against the rate limit.
    pub charged_requests: usize,
    pub(super) out: PathBuf,
    pub(super) url: String,
}

#[derive(Clone, Debug, Default)]
pub struct Issue {
    pub title: String,
    pub body: String,
    pub author: String,
    pub is_closed: bool,
    pub is_assigned: bool,
    /// How often the agent was started on it, and how many of those sessions have been played.
    pub sessions: usize,
    played: usize,
    /// Each with its author and its time.
    pub comments: Vec<(String, String, jiff::Timestamp)>,
    pub pull: Option<Pull>,
    pub(super) base: String,
}

#[derive(Clone, Debug, Default)]
pub struct Pull {
    pub branch: String,
    pub closes: usize,
    pub is_draft: bool,
    pub is_fork: bool,
    pub is_queued: bool,
    pub merge_commit: Option<String>,
    pub events: Vec<&'static str>,
}

impl World {
    pub(super) fn new(out: PathBuf, url: String) -> Self {
        Self { out, url, ..Self::default() }
    }

    pub fn issue(&mut self, number: usize) -> &mut Issue {
        &mut self.issues[number - 1]
    }

    pub fn pull(&mut self, number: usize) -> &mut Pull {
        self.issue(number).pull.as_mut().unwrap()
    }

    /// Runs a script in the bare repository. `None` if it fails.
    pub(super) fn try_sh(&self, script: &str) -> Option<String> {
        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-ec", script])
            .current_dir(self.out.join("origin"))
            .env_clear()
            .env("OUT", &self.out);
        let root = self.out.parent().unwrap();
        shell
            .env("PATH", root.join("bin"))
            .env("HOME", root.join("my home"))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        let output = shell.output().unwrap();
        output
            .status
            .success()
            .then(|| String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.try_sh(script).unwrap_or_else(|| panic!("this failed: {script}"))
    }

    /// Commits what a script does to a branch, which begins at `main` if it is new.
    #[track_caller]
    pub fn push(&self, branch: &str, script: &str) {
        self.sh(&format!(
            "rm -rf ../work; git clone -q . ../work; cd ../work; git switch -q {branch} 2>/dev/null || git switch -qc {branch}
             ({script}\n); git add -Af; git diff --cached --quiet HEAD && [ ! -e .git/MERGE_HEAD ] || git commit -qm Theirs
             git push -q origin {branch}"
        ));
        for (number, _) in (1..)
            .zip(&self.issues)
            .filter(|(_, it)| it.pull.as_ref().is_some_and(|it| it.branch == branch))
        {
            self.sh(&format!("git update-ref refs/pull/{number}/head {branch}"));
        }
    }

    /// Gives its number.
    pub fn open_pull(&mut self, author: &str, pull: Pull) -> usize {
        self.sh(&format!(
            "git update-ref refs/pull/{}/head {}",
            self.issues.len() + 1,
            pull.branch
        ));
        let (title, author) = ("A change".to_owned(), author.to_owned());
        self.issues.push(Issue {
            title,
            author,
            pull: Some(pull),
            base: "main".to_owned(),
            ..Issue::default()
        });
        self.issues.len()
    }

    /// Plays each session that the scripted agent has been asked for. The script has the task's id in `$ID`,
    /// and in `$N` the number of the session on this pull request.
    pub fn agent_works(&mut self, script: &str) {
        for number in 1..=self.issues.len() {
            let Issue { sessions, played, is_closed, pull, .. } = self.issue(number).clone();
            if sessions == played || is_closed {
                continue;
            }
            self.issue(number).played = sessions;
            let (closes, session) =
                pull.as_ref().map_or((number, 1), |pull| (pull.closes, sessions + 1));
            let id = self.issue(closes).title.split([' ', ':']).nth(1).unwrap().to_owned();
            let branch = pull
                .as_ref()
                .map_or(format!("copilot/{number}-{sessions}"), |pull| pull.branch.clone());
            self.push(&branch, &format!("ID={id} N={session}\n{script}"));
            let pull = match pull {
                Some(_) => number,
                None => self
                    .open_pull(AGENT, Pull { branch, closes, is_draft: true, ..Pull::default() }),
            };
            self.pull(pull).events.extend([
                "copilot_work_started",
                "committed",
                "copilot_work_finished",
            ]);
        }
    }

    pub fn comment(&mut self, number: usize, author: &str, body: &str) {
        let issue = self.issue(number);
        issue.sessions += usize::from(issue.pull.is_some() && body.starts_with("@copilot"));
        issue.comments.push((author.to_owned(), body.to_owned(), jiff::Timestamp::now()));
    }

    /// Squashes it onto `main`. `None` on a conflict.
    pub fn merge(&mut self, number: usize, message: &str) -> Option<String> {
        std::fs::write(self.out.join("message"), message).unwrap();
        let commit = self.try_sh(&format!(
            "tree=$(git merge-tree --write-tree main refs/pull/{number}/head)
             commit=$(git commit-tree -p main $tree < ../message); git update-ref refs/heads/main $commit; echo $commit"
        ))?;
        self.issue(number).is_closed = true;
        (self.pull(number).merge_commit, self.pull(number).is_queued) =
            (Some(commit.clone()), false);
        if let closes @ 1.. = self.pull(number).closes {
            self.issue(closes).is_closed = true;
        }
        Some(commit)
    }

    /// The conclusion of the one workflow on a commit, if it has a run there.
    pub(super) fn conclusion(&self, commit: &str) -> Option<Option<&'static str>> {
        match self.ci {
            Ci::Absent => None,
            Ci::Pending => Some(None),
            Ci::Held => Some(Some("action_required")),
            Ci::Runs if self.try_sh(&format!("git cat-file -e {commit}:red")).is_some() => {
                Some(Some("failure"))
            }
            Ci::Runs => Some(Some("success")),
        }
    }
}
