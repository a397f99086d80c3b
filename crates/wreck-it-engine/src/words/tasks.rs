//! Tasks and attempts.

use wreck_it_core::{
    AttemptRecord, CheckKind, Completion, Dollars, Errand, Outcome, Phase, Role, SetbackKind,
    Stage, Status, Usage, text,
};

use super::local;
use crate::{Situation, TaskView};

/// "3 tasks: 2 completed, 1 failed".
pub fn counts<'a>(tasks: impl Iterator<Item = TaskView<'a>> + Clone) -> String {
    status_counts(tasks.map(|view| view.status))
}

pub fn status_counts(tasks: impl Iterator<Item = Status> + Clone) -> String {
    let of = |status: &Status| (tasks.clone().filter(|other| other == status).count(), *status);
    let parts: Vec<_> = Status::ALL
        .iter()
        .map(of)
        .filter(|&(n, _)| n > 0)
        .map(|(n, status)| format!("{n} {status}"))
        .collect();
    format!(
        "{}{}{}",
        text::count(tasks.count(), "task"),
        if parts.is_empty() { "" } else { ": " },
        parts.join(", ")
    )
}

/// Where a task stands, and why.
pub fn describe(view: TaskView) -> String {
    let attempts = text::count(view.failures as usize, "attempt");
    match view.situation {
        Situation::Done(Some(done)) => completion(done),
        Situation::Done(None) => "marked so by hand, not verified here".to_owned(),
        Situation::Running(at) => {
            format!("attempt {} is under way ({})", view.failures + 1, stage(*at))
        }
        Situation::Away(away) => errand(away),
        Situation::Abandoned => "no run is working on it; the next takes it up".to_owned(),
        Situation::Ready(None) => "ready".to_owned(),
        Situation::Ready(Some(setback)) => {
            format!("ready again after {attempts}: {}", setback.reason)
        }
        Situation::Asks(_) => "waits for your answer".to_owned(),
        Situation::WaitsFor(other) => format!("waits for {other}"),
        Situation::Resting(until) => format!("next due {}", local(*until, "%Y-%m-%d %H:%M")),
        Situation::Failed(last) if view.task.is_spec() && view.failures > 0 => {
            let why = last.as_ref().map_or("split it into smaller specs", |last| &last.reason);
            format!("stuck after {attempts}: {why}")
        }
        Situation::Failed(Some(setback)) if view.failures > 0 => {
            format!("after {attempts}: {}", setback.reason)
        }
        Situation::Failed(_) => "marked so by hand".to_owned(),
        Situation::PutAside => "put aside".to_owned(),
    }
}

/// Where work that is done elsewhere stands.
pub fn errand(Errand { phase, wait, link, ticket, runtime, .. }: &Errand) -> String {
    let what = match (wait, phase) {
        (Some(wait), _) if wait.is_for_a_person => format!("needs you: {}", wait.reason),
        (Some(wait), _) => wait.reason.clone(),
        (None, Phase::NeedsTrigger) => format!("is being handed to the {runtime} agent"),
        (None, Phase::AgentWorking) => format!("the {runtime} agent is working"),
        (None, Phase::NeedsVerification) => "the agent has finished".to_owned(),
        (None, Phase::Completed) => format!("is over for the {runtime} agent"),
    };
    link.as_ref().or(ticket.as_ref()).map_or(what.clone(), |link| format!("{what} ({link})"))
}

pub fn completion(Completion { commit, proof }: &Completion) -> String {
    match commit {
        Some(commit) => format!("landed as {}, {proof}", commit.short()),
        None => format!("done with no commit, {proof}"),
    }
}

pub fn spending(usage: Usage) -> String {
    let cost =
        usage.cost_usd.map_or_else(|| "cost unknown".to_owned(), |cost| Dollars(cost).to_string());
    let caveat = if usage.approximate { " (partly estimated or unreported)" } else { "" };
    format!("{} tokens in, {} out, {cost}{caveat}", usage.input_tokens, usage.output_tokens)
}

pub fn stage(stage: Stage) -> &'static str {
    match stage {
        Stage::Agent(Role::Implementer | Role::Ideas) => "agent",
        Stage::Agent(Role::SecurityGate) | Stage::Checking(CheckKind::Audit) => "auditing",
        Stage::Agent(helper) => helper.as_str(),
        Stage::Checking(CheckKind::Setup) => "installing",
        Stage::Checking(_) => "checking",
        Stage::Queued => "queued to land",
        Stage::Landing => "landing",
    }
}

/// What came of an attempt.
pub fn outcome(attempt: &AttemptRecord) -> String {
    match &attempt.outcome {
        Outcome::Open(_) => "not finished".to_owned(),
        Outcome::Completed(done) => completion(done),
        Outcome::Ended(setback, _)
            if setback.kind.is_failure() || setback.kind == SetbackKind::Planning =>
        {
            setback.reason.clone()
        }
        Outcome::Ended(setback, _) => format!("not counted, because {}", setback.reason),
    }
}

/// "950", "12.3k", "4.5M".
pub fn round_number(count: u64) -> String {
    match count {
        ..1_000 => count.to_string(),
        1_000..999_950 => format!("{:.1}k", count as f64 / 1e3).replace(".0", ""),
        _ => format!("{:.1}M", count as f64 / 1e6).replace(".0", ""),
    }
}

/// "$0.42", or "~$0.42" if that is partly a guess.
pub fn cost(usage: Usage) -> String {
    let about = if usage.approximate { "~" } else { "" };
    usage.cost_usd.map_or("cost unknown".to_owned(), |cost| format!("{about}{}", Dollars(cost)))
}
