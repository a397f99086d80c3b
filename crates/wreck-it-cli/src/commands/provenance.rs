//! `wreck-it provenance`

use wreck_it_core::{Call, CheckKind, CheckRecord, DEFAULT_AGENT, TaskId, Verdict, text};
use wreck_it_engine::{Monitor, Provenance, words};

use crate::args::{Place, word};
use crate::exit::{Exit, Outcome};
use crate::view::{self, Terminal, Tone};

const MOST_TOOL_CALLS: usize = 20;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    place: Place,

    /// The task. It may since have been removed
    #[arg(long, value_name = "ID", allow_hyphen_values = true, value_parser = word::<TaskId>)]
    task: TaskId,

    /// Print the whole records, prompts and diffs included, as a JSON array
    #[arg(long)]
    json: bool,
}

pub(crate) async fn execute(Args { place, task, json }: Args) -> Outcome {
    let monitor = Monitor::open(place.open().await?)?;
    if monitor.history().task(&task).is_none() {
        monitor.plan().find(&task)?;
    }
    let records = monitor.project().provenance(monitor.history(), &task).await?;
    let mut terminal = Terminal::stdout();
    if json {
        terminal.json(&records, true);
    } else {
        terminal.line(&format!("{task} has {} on record.", text::count(records.len(), "attempt")));
        records.iter().for_each(|record| print(&mut terminal, record));
    }
    Ok(Exit::DONE)
}

fn print(terminal: &mut Terminal, record: &Provenance) {
    let took = words::duration(record.ended_at.duration_since(record.started_at));
    terminal.line("");
    terminal.styled(
        Tone::Heading,
        &format!(
            "{}, {took}: {}",
            view::local(record.started_at, "%Y-%m-%d %H:%M:%S"),
            record.result
        ),
    );
    let mut rows = |label: &str, values: Vec<String>| {
        (0..).zip(values).for_each(|(at, value)| {
            terminal.line(&format!("  {:8} {value}", if at == 0 { label } else { "" }))
        });
    };
    let call = |call: &Call| {
        format!(
            "{}: agent {}, model {}",
            call.role,
            call.agent.as_deref().unwrap_or(DEFAULT_AGENT),
            call.model.as_deref().unwrap_or("not known")
        )
    };
    let verdict = |verdict: &Verdict| {
        format!(
            "{} {}",
            if verdict.approved { "approved" } else { "rejected:" },
            text::headline(&verdict.issues.join("; "), 100)
        )
    };
    let check = |check: &CheckRecord| {
        let result =
            check.passed.map_or("cut short", |passed| if passed { "passed" } else { "failed" });
        let subject = if check.kind == CheckKind::Base { " without the change" } else { "" };
        format!("{result}{subject}: {}", text::headline(&check.command, 100))
    };
    let tools =
        record.tool_calls.iter().take(MOST_TOOL_CALLS).map(|call| text::headline(call, 100));
    let more = record.tool_calls.len().checked_sub(MOST_TOOL_CALLS).filter(|&more| more > 0);
    let commit = record.commit.as_ref().map(|commit| {
        format!("{}, commit {} on {}", record.git_diff_hash, commit.short(), record.base.short())
    });

    rows("agent", record.agent.iter().cloned().collect());
    rows("calls", record.calls.iter().map(call).collect());
    rows("prompt", vec![format!("{}, {} bytes", record.prompt_hash, record.prompt.len())]);
    rows("tools", tools.chain(more.map(|more| format!("and {more} more"))).collect());
    rows("diff", commit.into_iter().collect());
    rows("verdicts", record.verdicts.iter().map(verdict).collect());
    rows("checks", record.checks.iter().map(check).collect());
    rows("spent", record.usage.map(view::spending).into_iter().collect());
}
