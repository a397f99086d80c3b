//! What GitHub says of an errand, and what has to be remembered between two looks.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wreck_it_core::CommitId;

use crate::github::Nodes;
use crate::github::bots::Actor;
use crate::github::ci::{Check, Rollup};

pub(super) const FRAGMENTS: [&str; 3] = [
    "fragment Lead on PullRequest { number isCrossRepository baseRefName repository { nameWithOwner } author { ...Who } }",
    "fragment Ticket on Issue { id state assignedActors(first: 10) { nodes { ...Who } } \
     comments(last: 10) { nodes { author { ...Who } body createdAt } } \
     closedByPullRequestsReferences(first: 20, includeClosedPrs: true) { nodes { ...Lead } } \
     timelineItems(itemTypes: [CROSS_REFERENCED_EVENT], last: 20) { nodes { ... on CrossReferencedEvent { source { ...Lead } } } } }",
    "fragment Work on PullRequest { id number url title prState: state isDraft baseRefName headRefOid changedFiles \
     files(first: 100) { nodes { path } } mergeable mergeStateStatus reviewDecision reviewRequests { totalCount } \
     isMergeQueueEnabled isInMergeQueue mergeCommit { oid } statusCheckRollup { ...Checks } }",
];

#[derive(Clone, Debug, Default)]
pub(super) struct Facts {
    /// `None` if there is none yet, or it was deleted.
    pub(super) issue: Option<Issue>,
    pub(super) pull: Option<Pull>,
    pub(super) repository: Repository,
    /// Whether pull requests here usually get CI. It is asked only while this one has none.
    pub(super) expects_ci: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Repository {
    pub(super) name_with_owner: String,
    pub(super) default_branch_ref: Option<Named>,
    pub(super) squash_merge_allowed: bool,
    pub(super) merge_commit_allowed: bool,
    pub(super) rebase_merge_allowed: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Named {
    pub(super) name: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Issue {
    pub(super) id: String,
    pub(super) state: String,
    pub(super) assigned_actors: Nodes<Actor>,
    pub(super) comments: Nodes<Comment>,
    pub(super) closed_by_pull_requests_references: Nodes<Lead>,
    pub(super) timeline_items: Nodes<Mention>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Comment {
    pub(super) author: Option<Actor>,
    pub(super) body: String,
    pub(super) created_at: Timestamp,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Mention {
    pub(super) source: Lead,
}

/// A pull request that may be the agent's.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Lead {
    pub(super) number: u64,
    pub(super) is_cross_repository: bool,
    pub(super) base_ref_name: String,
    pub(super) repository: Repository,
    pub(super) author: Option<Actor>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Pull {
    pub(super) id: String,
    pub(super) number: u64,
    pub(super) url: String,
    pub(super) title: String,
    pub(super) pr_state: String,
    pub(super) is_draft: bool,
    pub(super) base_ref_name: String,
    #[serde(rename = "headRefOid")]
    pub(super) head: CommitId,
    pub(super) changed_files: usize,
    pub(super) files: Nodes<File>,
    pub(super) mergeable: String,
    pub(super) merge_state_status: String,
    pub(super) review_decision: Option<String>,
    pub(super) review_requests: Option<Count>,
    pub(super) is_merge_queue_enabled: bool,
    pub(super) is_in_merge_queue: bool,
    pub(super) merge_commit: Option<Commit>,
    pub(super) status_check_rollup: Option<Rollup>,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct File {
    pub(super) path: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Count {
    pub(super) total_count: usize,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Commit {
    pub(super) oid: CommitId,
}

impl Pull {
    /// Whether all of its files are known, and each is so.
    pub(super) fn changes_only(&self, is_so: impl Fn(&str) -> bool) -> bool {
        self.files.0.len() == self.changed_files
            && self.files.0.iter().all(|file| is_so(&file.path))
    }
}

/// What GitHub cannot be asked, or could only at a cost against the rate limit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Memo {
    /// Pull requests up to this one were earlier attempts'.
    pub(super) past_pull: u64,
    /// The last of the agent's refusals that has been counted.
    pub(super) past_refusal: Option<Timestamp>,
    /// Whether the next attempt needs a new session, there being no pull request to carry on with.
    pub(super) is_spent: bool,
    pub(super) sessions: Sessions,
    /// How many of those events there were when the agent was last asked to mend its work.
    pub(super) past_events: usize,
    pub(super) was_readied: bool,
    /// The head at which each of these was last done.
    pub(super) judged: Option<CommitId>,
    pub(super) asked: Option<CommitId>,
    pub(super) verified: Option<CommitId>,
    pub(super) released: Option<CommitId>,
    pub(super) updated: Option<CommitId>,
    pub(super) queued: Option<CommitId>,
    pub(super) runs: Runs,
    /// When to check and try again, after GitHub has refused to merge the verified head.
    pub(super) refused_until: Option<Timestamp>,
}

/// What a pull request's timeline says of its agent's sessions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Sessions {
    pub(super) events: Vec<Session>,
    /// The pages that are full, the events on those, and the etag of the next.
    pub(super) full_pages: usize,
    pub(super) events_on_full_pages: Vec<Session>,
    pub(super) etag: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Session {
    Started,
    Finished,
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Runs {
    pub(super) head: Option<CommitId>,
    pub(super) etag: Option<String>,
    pub(super) checks: Vec<Check>,
}
