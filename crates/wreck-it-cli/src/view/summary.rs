//! The closing screen: what landed, what did not and why, and what to type next.

use wreck_it_core::{SetbackKind, Status, StopReason, text};
use wreck_it_engine::{Ending, Project, Situation, TaskView, words};

use super::{Terminal, Tone, counts, describe, spending, table};
use crate::args::Place;

/// Rows in each list, so that the summary stays one screen.
const MOST_ROWS: usize = 10;

pub(crate) fn summary(terminal: &mut Terminal, ending: &Ending, place: &Place) {
    headline(terminal, ending);
    let spent =
        ending.spent.usage.map(|usage| format!(", {}", spending(usage))).unwrap_or_default();
    terminal.line(&format!(
        "{}. This run: {}{spent}.",
        counts(ending.overview.tasks()),
        text::count(ending.attempts as usize, "attempt")
    ));

    let done: Vec<_> = ending.completed.iter().filter_map(|id| ending.overview.task(id)).collect();
    let is_unproven = |view: &&TaskView| matches!(view.situation, Situation::Done(Some(done)) if done.proof.is_weak());
    let unproven = match done.iter().filter(is_unproven).count() {
        0 => String::new(),
        n => format!(" ({n} of them not verified by a project check)"),
    };
    let mut left: Vec<_> = ending.unfinished().collect();
    left.sort_by_key(|view| {
        !matches!(view.situation, Situation::Failed(_) | Situation::Asks(_) | Situation::Away(_))
    });
    list(terminal, &format!("Done on {}{unproven}:", ending.branch), &done, place);
    list(terminal, "Not done:", &left, place);

    questions(terminal, left.iter().copied());
    for note in notes(ending, &left) {
        terminal.line("");
        terminal.paragraph(&note);
    }
    advice(terminal, &next_steps(ending, &left, &done, place));
}

/// Why a run that only plans has no plan.
pub(crate) fn stop(terminal: &mut Terminal, ending: &Ending) {
    headline(terminal, ending);
    notes(ending, &[]).iter().for_each(|note| terminal.paragraph(note));
}

fn headline(terminal: &mut Terminal, ending: &Ending) {
    let (tone, verdict) = verdict(ending);
    terminal.line("");
    terminal.styled(tone, verdict.lines().next().unwrap_or_default());
    terminal.quotation(verdict.split_once('\n').unwrap_or_default().1);
}

pub(crate) fn questions<'a>(terminal: &mut Terminal, tasks: impl Iterator<Item = TaskView<'a>>) {
    let asked = tasks.filter_map(|view| match view.situation {
        Situation::Asks(question) => Some((&view.task.id, question)),
        _ => None,
    });
    for (task, question) in asked.take(MOST_ROWS) {
        terminal.line("");
        terminal.styled(Tone::Heading, &format!("{task} asks:"));
        terminal.quotation(question);
    }
}

/// The command that answers the first question, if any task has one.
pub(crate) fn answering<'a>(
    mut tasks: impl Iterator<Item = TaskView<'a>>,
    place: &Place,
) -> Option<(String, &'static str)> {
    let asking = tasks.find(|view| matches!(view.situation, Situation::Asks(_)))?;
    Some((place.suggest("answer", Some(&asking.task.id)) + " '…'", "let the task go on"))
}

/// Who acts on a command that has just made work ready.
pub(crate) fn handover(terminal: &mut Terminal, project: &Project, place: &Place) {
    match project.runner() {
        Some(_) => terminal.line("The run that is going takes it from here."),
        None => advice(terminal, &[(place.suggest("run", None), "do the work")]),
    }
}

fn verdict(ending: &Ending) -> (Tone, String) {
    match &ending.reason {
        StopReason::Finished if ending.is_moving() => {
            (Tone::Good, "Work goes on elsewhere. The next run takes it further.".to_owned())
        }
        StopReason::Finished if !ending.is_complete() => {
            (Tone::Bad, "Finished what it could. The rest needs you.".to_owned())
        }
        StopReason::Finished if ending.completed.is_empty() => {
            (Tone::Good, "Nothing is due.".to_owned())
        }
        StopReason::Finished
            if ending.overview.tasks().any(|view| view.status == Status::Failed) =>
        {
            (Tone::Good, "Done with what was asked for.".to_owned())
        }
        StopReason::Finished => (Tone::Good, "All done.".to_owned()),
        StopReason::Stopped | StopReason::Interrupted { .. } => {
            (Tone::Heading, words::stop_reason(&ending.reason))
        }
        reason => (Tone::Bad, words::stop_reason(reason)),
    }
}

fn list(terminal: &mut Terminal, title: &str, tasks: &[TaskView], place: &Place) {
    if tasks.is_empty() {
        return;
    }
    terminal.line("");
    terminal.styled(Tone::Heading, title);
    table(terminal, tasks.iter().copied().take(MOST_ROWS), describe);
    if tasks.len() > MOST_ROWS {
        terminal.line(&format!(
            "  and {} more; see `{}`",
            tasks.len() - MOST_ROWS,
            place.suggest("status --all", None)
        ));
    }
}

fn notes(ending: &Ending, left: &[TaskView]) -> Vec<String> {
    let mut notes = ending.notes.clone();
    if let StopReason::Budget { problem }
    | StopReason::Provider { problem }
    | StopReason::NoPlan { problem }
    | StopReason::Broken { problem } = &ending.reason
    {
        notes.push(problem.fix.clone());
    }
    let base_is_failing = |view: &TaskView| matches!(view.situation, Situation::Failed(Some(last)) | Situation::Ready(Some(last)) if last.kind == SetbackKind::FailingBase);
    if left.iter().any(base_is_failing) {
        notes.push(format!(
            "The check was already failing on {}, so it cannot prove these tasks. Mend it, name another \
             with --verify-command, or give each task a `verify` of its own.",
            ending.branch
        ));
    }
    notes.extend(ending.side_branch.iter().map(|side| {
        format!(
            "The work is on {}, because uncommitted work of yours was in the way on {}. The commands below \
             merge it and keep yours; git marks any lines that both changed.",
            side.name, side.into
        )
    }));
    notes.extend(ending.unpushed.iter().map(|problem| format!("Note: {problem}")));
    notes
}

fn next_steps(
    ending: &Ending,
    left: &[TaskView],
    done: &[TaskView],
    place: &Place,
) -> Vec<(String, &'static str)> {
    let mut steps = Vec::new();
    steps.extend(
        ending
            .side_branch
            .iter()
            .flat_map(|side| &side.commands)
            .map(|command| (place.git(command), "")),
    );
    steps.extend(
        ending
            .install
            .clone()
            .map(|command| (command, "dependencies changed, so install them in your checkout too")),
    );
    steps.extend(
        ending
            .unpushed
            .iter()
            .map(|problem| (place.git(&problem.fix), "push, once the cause is put right")),
    );
    let answer = answering(left.iter().copied(), place);
    let is_asked = answer.is_some();
    steps.extend(answer);
    let failed: Vec<_> =
        left.iter().filter(|view| matches!(view.situation, Situation::Failed(_))).collect();
    if let [first, others @ ..] = &failed[..] {
        steps.push((
            place.suggest("show", Some(&first.task.id)),
            "see each attempt's prompt, diff and output",
        ));
        let retry = if others.is_empty() {
            place.suggest("retry", Some(&first.task.id))
        } else {
            place.suggest("retry --failed", None)
        };
        steps.push((retry, "grant fresh attempts, then run again"));
    } else if ending.reason == StopReason::Finished && !left.is_empty() && !is_asked {
        steps.push((place.suggest("status --all", None), "see what these tasks are waiting for"));
    }
    if is_asked || ending.reason != StopReason::Finished && left.len() > failed.len() {
        steps.push((place.suggest("run", None), "carry on (with the same flags as before)"));
    }
    let has_commit = |view: &TaskView| matches!(view.situation, Situation::Done(Some(done)) if done.commit.is_some());
    if steps.is_empty() && done.iter().any(has_commit) {
        steps.push((place.git("git log --stat"), "review what landed"));
    }
    steps
}

/// Commands to type, each with what it is for.
pub(crate) fn advice(terminal: &mut Terminal, steps: &[(String, &str)]) {
    advice_titled(terminal, "Next:", steps);
}

pub(crate) fn advice_titled(terminal: &mut Terminal, title: &str, steps: &[(String, &str)]) {
    if steps.is_empty() {
        return;
    }
    terminal.line("");
    terminal.styled(Tone::Heading, title);
    let explained = steps.iter().filter(|(_, why)| !why.is_empty());
    let width = explained.map(|(command, _)| command.len()).max().unwrap_or(0).min(48);
    for (command, why) in steps {
        terminal.line(&if why.is_empty() {
            format!("  {command}")
        } else {
            format!("  {command:width$}  # {why}")
        });
    }
}
