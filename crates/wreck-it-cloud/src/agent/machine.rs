//! Decides an errand's next step from what GitHub says and the time. It does no I/O.

use jiff::{SignedDuration, Timestamp};
use wreck_it_core::{Assignment, CommitId, Phase, Role, Setback, SetbackKind, Wait};

use super::facts::{Facts, Issue, Lead, Memo, Pull, Session};
use crate::github::bots::Bot;
use crate::github::ci::{Check, Ci};

/// How long CI gets to begin, in a repository that has some, and to end.
const CI_BEGINS: SignedDuration = SignedDuration::from_mins(10);
const CI_ENDS: SignedDuration = SignedDuration::from_hours(6);
const REFUSAL: &str = "unable to start working on this issue";

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Step {
    OpenIssue,
    Assign,
    /// Closes the pull request and frees the issue, for a new session.
    Reset,
    /// Tells the agent why its work was sent back.
    Comment,
    Enter(Phase),
    Track(u64),
    MarkReady,
    Release(Vec<u64>),
    UpdateBranch,
    Wait(Option<Wait>),
    Deliver {
        passed_ci: bool,
    },
    DeliverMerged(CommitId),
    /// With `is_spent`, the next attempt starts a new session.
    Fail {
        setback: Setback,
        is_spent: bool,
    },
    FailChecks(Vec<Check>),
    Close,
}

pub(super) struct View<'a> {
    pub(super) assignment: &'a Assignment,
    pub(super) memo: &'a Memo,
    pub(super) facts: &'a Facts,
    pub(super) bot: Bot,
    pub(super) releases_workflows: bool,
    pub(super) now: Timestamp,
}

impl View<'_> {
    pub(super) fn next_step(&self) -> Step {
        let errand = &self.assignment.errand;
        match (errand.phase, &self.facts.pull, &self.facts.issue) {
            (Phase::Completed, ..) => Step::Close,
            _ if errand.ticket.is_none() => Step::OpenIssue,
            (Phase::NeedsTrigger, ..) if self.memo.is_spent => Step::Reset,
            (_, Some(pull), _) => self.with_pull(pull),
            (_, None, Some(issue)) if errand.pull.is_none() => self.with_issue(issue),
            (_, None, _) => declined("its issue or pull request was deleted"),
        }
    }

    fn with_issue(&self, issue: &Issue) -> Step {
        let by_the_agent = |author: &Option<_>| author.as_ref().is_some_and(|it| self.bot.is(it));
        let has_refused = issue.comments.0.iter().any(|comment| {
            by_the_agent(&comment.author)
                && comment.body.contains(REFUSAL)
                && Some(comment.created_at) > self.memo.past_refusal
        });
        let is_assigned = issue.assigned_actors.0.iter().any(|actor| self.bot.is(actor));
        match (self.find_pull(issue), self.assignment.errand.phase) {
            (Some(number), _) => Step::Track(number),
            _ if issue.state != "OPEN" => declined("its issue was closed"),
            (_, Phase::NeedsTrigger) if is_assigned => Step::Enter(Phase::AgentWorking),
            (_, Phase::NeedsTrigger) => Step::Assign,
            _ if has_refused => {
                spent(SetbackKind::Agent, "the agent says that it cannot start; see its issue")
            }
            _ if self.is_overdue() => {
                spent(SetbackKind::Agent, "the agent opened no pull request in time")
            }
            _ => Step::Wait(None),
        }
    }

    /// Anyone can link to an issue. Only the assigned agent's own branch, for the right base, counts.
    fn find_pull(&self, issue: &Issue) -> Option<u64> {
        let (repository, branch) = (&self.facts.repository, &self.assignment.branch);
        // GitHub links a pull request to the issue that it closes only on the default branch.
        let is_default =
            repository.default_branch_ref.as_ref().is_some_and(|it| it.name == *branch);
        let mentions = issue.timeline_items.0.iter().map(|it| &it.source).filter(|_| !is_default);
        let is_its = |lead: &&Lead| {
            lead.author.as_ref().is_some_and(|author| self.bot.is(author))
                && !lead.is_cross_repository
                && lead.repository.name_with_owner == repository.name_with_owner
                && lead.base_ref_name == *branch
                && lead.number > self.memo.past_pull
        };
        issue
            .closed_by_pull_requests_references
            .0
            .iter()
            .chain(mentions)
            .filter(is_its)
            .map(|it| it.number)
            .min()
    }

    fn with_pull(&self, pull: &Pull) -> Step {
        let is_at = |commit: &Option<CommitId>| commit.as_ref() == Some(&pull.head);
        match (pull.pr_state.as_str(), self.assignment.errand.phase) {
            _ if pull.base_ref_name != self.assignment.branch => {
                declined("its pull request was moved to another base")
            }
            ("MERGED", _) => pull
                .merge_commit
                .as_ref()
                .map_or(Step::Wait(None), |it| Step::DeliverMerged(it.oid.clone())),
            ("CLOSED", _) => declined("its pull request was closed"),
            // Someone has pushed since, so what it was sent back for may be mended.
            (_, Phase::NeedsTrigger) if !is_at(&self.memo.judged) => {
                Step::Enter(Phase::AgentWorking)
            }
            (_, Phase::NeedsTrigger) if is_at(&self.memo.asked) => Step::Reset,
            (_, Phase::NeedsTrigger) => Step::Comment,
            (_, Phase::AgentWorking) => self.while_working(pull, is_at(&self.memo.asked)),
            _ if self.memo.sessions.events.last() == Some(&Session::Started) => {
                Step::Enter(Phase::AgentWorking)
            }
            _ => self.once_finished(pull, is_at),
        }
    }

    fn while_working(&self, pull: &Pull, is_as_it_was: bool) -> Step {
        let sessions = &self.memo.sessions;
        // An agent that reports no sessions asks for a review when it is done.
        let asks_for_review = pull.review_requests.as_ref().is_some_and(|it| it.total_count > 0)
            && !pull.title.starts_with("[WIP]")
            && !is_as_it_was;
        let session = match sessions.events.last().copied() {
            None => asks_for_review.then_some(Session::Finished),
            last => last.filter(|_| sessions.events.len() > self.memo.past_events),
        };
        let failed = |reason| Step::Fail {
            setback: Setback::new(SetbackKind::Agent, reason),
            is_spent: pull.changed_files == 0,
        };
        match session {
            Some(Session::Failed) => failed("the agent's session failed"),
            Some(Session::Finished) if is_as_it_was => spent(
                SetbackKind::NoChange,
                "the agent was asked to mend its work, and pushed nothing",
            ),
            Some(Session::Finished) => Step::Enter(Phase::NeedsVerification),
            _ if self.is_overdue() => failed("the agent did not finish in time"),
            _ => Step::Wait(None),
        }
    }

    fn once_finished(&self, pull: &Pull, is_at: impl Fn(&Option<CommitId>) -> bool) -> Step {
        // These are read and closed, so nothing has to run on them.
        if self.assignment.task.role == Role::Evaluator
            || pull.changes_only(|path| path.split('/').any(|it| it == ".wreck-it"))
        {
            return Step::Deliver { passed_ci: false };
        }
        let fail = |kind, reason: &str| Step::Fail {
            setback: Setback::new(kind, reason),
            is_spent: false,
        };
        let review = pull.review_decision.as_deref();
        let is_blocked = review == Some("REVIEW_REQUIRED")
            || pull.merge_state_status == "BLOCKED" && !pull.is_merge_queue_enabled;
        match self.passed_ci(pull, &is_at) {
            _ if pull.is_draft && self.memo.was_readied => {
                person("someone has made its pull request a draft again")
            }
            _ if pull.is_draft => Step::MarkReady,
            _ if pull.is_in_merge_queue => wait("it is in the merge queue"),
            _ if pull.mergeable == "CONFLICTING" => {
                fail(SetbackKind::Conflict, "it conflicts with the branch")
            }
            _ if is_at(&self.memo.queued) => {
                fail(SetbackKind::Check, "it was taken out of the merge queue")
            }
            Err(step) => step,
            _ if review == Some("CHANGES_REQUESTED") => person("a reviewer has asked for changes"),
            _ if pull.merge_state_status == "BEHIND" && is_at(&self.memo.updated) => {
                wait("its branch is being updated")
            }
            _ if pull.merge_state_status == "BEHIND" => Step::UpdateBranch,
            _ if is_blocked && is_at(&self.memo.verified) => {
                person("it has passed the checks, and the branch's rules want a review or more")
            }
            _ if is_at(&self.memo.verified) && Some(self.now) < self.memo.refused_until => {
                Step::Wait(self.assignment.errand.wait.clone())
            }
            Ok(passed_ci) => Step::Deliver { passed_ci },
        }
    }

    /// Whether there was CI, if nothing about it stands in the way.
    fn passed_ci(
        &self,
        pull: &Pull,
        is_at: &impl Fn(&Option<CommitId>) -> bool,
    ) -> Result<bool, Step> {
        let waited = self.now.duration_since(self.assignment.errand.since);
        let at =
            |check: &Check| check.url.as_ref().map(|url| format!(" at {url}")).unwrap_or_default();
        // Released, a workflow that the agent has edited would run with the repository's secrets.
        let may_release =
            self.releases_workflows && pull.changes_only(|path| !path.starts_with(".github/"));
        Err(match Ci::of(pull.status_check_rollup.as_ref(), &self.memo.runs.checks) {
            Ci::Passed => return Ok(true),
            Ci::Red(failures) => Step::FailChecks(failures),
            Ci::Held(held) if may_release && !is_at(&self.memo.released) => {
                Step::Release(held.iter().filter_map(|it| it.run).collect())
            }
            Ci::Held(_) if may_release && waited < CI_BEGINS => wait("its workflows were released"),
            Ci::Held(held) => person(&format!("approve its workflows{}", at(&held[0]))),
            Ci::Cancelled(check) => person(&format!("run the cancelled check again{}", at(&check))),
            Ci::Pending if waited > CI_ENDS => person("its CI does not finish"),
            Ci::Pending => wait("its CI is running"),
            Ci::Absent if self.facts.expects_ci && waited < CI_BEGINS => {
                wait("its CI has not begun")
            }
            Ci::Absent if self.assignment.has_check => return Ok(false),
            Ci::Absent => {
                person("nothing checks it, so review and merge it yourself, or set verify_command")
            }
        })
    }

    fn is_overdue(&self) -> bool {
        let Assignment { errand, time_limit, .. } = self.assignment;
        errand.since.checked_add(*time_limit).is_ok_and(|deadline| self.now > deadline)
    }
}

pub(super) fn wait(reason: &str) -> Step {
    Step::Wait(Some(Wait { reason: reason.to_owned(), is_for_a_person: false }))
}

pub(super) fn person(reason: &str) -> Step {
    Step::Wait(Some(Wait { reason: reason.to_owned(), is_for_a_person: true }))
}

fn spent(kind: SetbackKind, reason: &str) -> Step {
    Step::Fail { setback: Setback::new(kind, reason), is_spent: true }
}

fn declined(reason: &str) -> Step {
    spent(SetbackKind::Declined, reason)
}
