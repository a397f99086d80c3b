//! Events, as lines of a log.

use wreck_it_core::{
    CheckKind, Entry, Event, Phase, Role, Runtime, Setback, SetbackKind, Stage, StopReason, text,
};

use super::{Tone, completion, errand, local, stage};

/// [`line`], after the time and the task.
pub fn timed_line(Entry { at, event }: &Entry) -> Option<(Tone, String)> {
    let (tone, text) = line(event)?;
    let task = event.task().map(|task| format!("[{task}] ")).unwrap_or_default();
    Some((tone, format!("{}  {task}{text}", local(*at, "%H:%M:%S"))))
}

/// What to say of an event, after the id of its task, unless it is too small to mention.
pub fn line(event: &Event) -> Option<(Tone, String)> {
    let called =
        |agent: &Option<String>| agent.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
    let plain = match event {
        Event::RunStarted(run) => {
            let text = format!("a run starts, with {} to do", text::count(run.due, "task"));
            return Some((Tone::Heading, text));
        }
        Event::AttemptStarted {
            role: Some(role @ (Role::Planner | Role::Replanner)),
            agent,
            ..
        }
        | Event::AgentStarted { role, agent, .. } => format!("{role}{} started", called(agent)),
        Event::AttemptStarted { role: Some(Role::SecurityGate), .. } => return None,
        Event::ErrandMoved { errand: Some(away), .. } if away.phase != Phase::NeedsTrigger => {
            errand(away)
        }
        Event::AttemptStarted { agent: Some(runtime), number, allowed, .. }
            if runtime.parse().is_ok_and(|it: Runtime| it != Runtime::Local) =>
        {
            format!("looking at the {runtime} agent's work, attempt {number} of {allowed}")
        }
        Event::AttemptStarted { number, allowed, agent, .. } => {
            format!("agent{} started, attempt {number} of {allowed}", called(agent))
        }
        Event::Reviewed { role, verdict, .. } => {
            format!("the {role} {}", if verdict.approved { "approves" } else { "objects" })
        }
        Event::CheckStarted { kind, command, .. } => {
            let doing = match kind {
                CheckKind::Base => "checking the branch without this change",
                _ => stage(Stage::Checking(*kind)),
            };
            format!("{doing}: {}", text::headline(command, 100))
        }
        Event::TaskCompleted { completion: done, .. } => {
            return Some((Tone::Good, completion(done)));
        }
        Event::AttemptEnded { setback, .. } => return Some(setback_line(setback)),
        Event::TaskFailed { .. } => return Some((Tone::Bad, "failed".to_owned())),
        Event::StatusSet { status, .. } => format!("set to {status} by hand"),
        Event::QuestionAnswered { .. } => "has its answer".to_owned(),
        Event::NoteLeft { .. } => "has a note for its next attempt".to_owned(),
        Event::TasksAdded { tasks, .. } => format!("{} added", text::count(tasks.len(), "task")),
        Event::Paused => "paused: nothing new starts".to_owned(),
        Event::Stopping => "stopping once the attempts in flight have finished".to_owned(),
        Event::Resumed => "resumed".to_owned(),
        Event::Waiting { until, reason, agent, fallback } => {
            let what = match (agent, fallback) {
                (_, Some(fallback)) => format!("agent {fallback} stands in"),
                (Some(agent), None) => format!("agent {agent} is waiting"),
                (None, None) => "waiting".to_owned(),
            };
            format!("{what} until {}: {reason}", local(*until, "%a %b %-d %H:%M:%S %Z"))
        }
        Event::Notice { text } => format!("note: {text}"),
        Event::RunEnded { reason } => return Some((Tone::Heading, stop_reason(reason))),
        _ => return None,
    };
    Some((Tone::Plain, plain))
}

fn setback_line(Setback { kind, reason, .. }: &Setback) -> (Tone, String) {
    match kind {
        SetbackKind::Planning => (Tone::Plain, reason.clone()),
        SetbackKind::Question => (Tone::Heading, format!("waits for your answer; {reason}")),
        _ if kind.is_failure() => (Tone::Bad, format!("attempt failed: {reason}")),
        _ => (Tone::Plain, format!("attempt not counted: {reason}")),
    }
}

/// What is quoted under an event's line.
pub fn details(event: &Event) -> String {
    match event {
        // A verdict's issues have been quoted already, and a short question is in the line.
        Event::AttemptEnded { setback, .. }
            if setback.kind != SetbackKind::Rejected
                && !setback.reason.ends_with(&setback.detail) =>
        {
            setback.detail.clone()
        }
        Event::Reviewed { verdict, .. } if !verdict.approved => verdict.issues.join("\n"),
        Event::TasksAdded { tasks, .. } => tasks
            .iter()
            .map(|task| format!("{}: {}\n", task.id, text::headline(&task.description, 80)))
            .collect(),
        _ => String::new(),
    }
}

/// Why a run ended, as a sentence.
pub fn stop_reason(reason: &StopReason) -> String {
    let why = match reason {
        StopReason::Finished => return "Finished.".to_owned(),
        StopReason::Stopped => return "Stopped, as asked.".to_owned(),
        StopReason::Interrupted { .. } => {
            return "Interrupted. Work in flight was kept.".to_owned();
        }
        StopReason::IterationLimit => "the limit on attempts (--max-iterations) was reached.",
        StopReason::FailureStreak => {
            "three tasks failed in a row, so something more general may be wrong."
        }
        StopReason::Budget { problem }
        | StopReason::Provider { problem }
        | StopReason::NoPlan { problem }
        | StopReason::Broken { problem } => &problem.message,
    };
    format!("Stopped: {why}")
}
