//! The report: one HTML file with no script, that loads nothing.

mod timeline;

use askama::Template;
use jiff::Timestamp;
use wreck_it_core::{AttemptRecord, Problem, Status, StopReason, TaskRecord, Usage, text};
use wreck_it_engine::words::{self, cost, fit, inert, round_number};
use wreck_it_engine::{Monitor, Situation, TaskView};
use wreck_it_host::Secrets;

use self::timeline::Timeline;
use crate::Graph;
use crate::graph::layout::{Layout, NODE};

const DESCRIPTION_BYTES: usize = 2_000;
const EXCERPT_BYTES: usize = 4_000;
/// The latest of one task's failures are shown.
const MOST_FAILURES: usize = 10;

#[derive(Template)]
#[template(path = "report.html")]
struct Report<'a> {
    source: String,
    made: String,
    /// A figure, what it is of, and its style.
    totals: Vec<(String, &'static str, &'static str)>,
    ending: Option<String>,
    timelines: Vec<Timeline>,
    earlier_runs: usize,
    rows: Vec<Row<'a>>,
    layout: Layout,
    shapes: Vec<Shape<'a>>,
    mermaid: String,
}

struct Row<'a> {
    id: String,
    title: String,
    /// All of it, if the title is not.
    description: Option<String>,
    status: Status,
    is_weak: bool,
    attempts: usize,
    started: String,
    took: String,
    tokens: String,
    cost: String,
    commit: Option<&'a wreck_it_core::CommitId>,
    result: String,
    question: Option<String>,
    /// A heading and an excerpt for each.
    failures: Vec<(String, String)>,
}

/// A node of the drawing, with the edges that lead to it.
struct Shape<'a> {
    number: usize,
    node: &'a crate::graph::Node,
    corner: (usize, usize),
    lines: [String; 2],
    edges: Vec<(String, bool)>,
}

impl Report<'_> {
    /// The tasks that need a person, and the others that have had a failure.
    fn troubled(&self) -> (Vec<&Row<'_>>, Vec<&Row<'_>>) {
        let is_stuck = |row: &&Row| row.status == Status::Failed || row.question.is_some();
        self.rows.iter().filter(|row| is_stuck(row) || !row.failures.is_empty()).partition(is_stuck)
    }
}

pub fn report(monitor: &Monitor, secrets: &Secrets) -> Result<String, Problem> {
    let graph = Graph::of(monitor, secrets);
    let (layout, (timelines, earlier_runs)) =
        (Layout::of(&graph), Timeline::latest(monitor, secrets));
    let last_reason = monitor
        .history()
        .runs()
        .last()
        .and_then(|run| run.reason.as_ref())
        .filter(|&reason| *reason != StopReason::Finished);
    let report = Report {
        source: inert(monitor.project().source_name()),
        made: words::local(Timestamp::now(), "%Y-%m-%d %H:%M %Z"),
        totals: totals(monitor),
        ending: match &monitor.overview().runner {
            Some(_) => Some("A run is still going.".to_owned()),
            None => last_reason.map(|reason| {
                format!("How the last run ended: {}", clean(&words::stop_reason(reason), secrets))
            }),
        },
        rows: monitor.overview().tasks().map(|view| row(monitor, view, secrets)).collect(),
        shapes: shapes(&graph, &layout),
        mermaid: graph.mermaid(),
        timelines,
        earlier_runs,
        layout,
    };
    report
        .render()
        .map_err(|error| Problem::new(format!("the report cannot be made: {error}"), "Try again."))
}

/// With no secret or control character in it. The template escapes the rest.
fn clean(text: &str, secrets: &Secrets) -> String {
    secrets.redact(text).lines().map(inert).collect::<Vec<_>>().join("\n")
}

fn totals(monitor: &Monitor) -> Vec<(String, &'static str, &'static str)> {
    let (tasks, history) = (monitor.overview().tasks(), monitor.history());
    let mut totals = vec![(tasks.clone().count().to_string(), "tasks", "")];
    for &status in Status::ALL {
        let count = tasks.clone().filter(|view| view.status == status).count();
        if count > 0 || matches!(status, Status::Completed | Status::Failed) {
            let name = if status == Status::InProgress { "in progress" } else { status.as_str() };
            totals.push((count.to_string(), name, if count > 0 { status.as_str() } else { "" }));
        }
    }
    totals.push((history.attempts().count().to_string(), "attempts", ""));
    let running =
        history.runs().iter().map(|run| run.last_active.duration_since(run.started)).sum();
    totals.push((words::duration(running), "of running", ""));
    if let Some(usage) = Usage::total(history.attempts().filter_map(|(_, attempt)| attempt.usage)) {
        totals.extend([
            (round_number(usage.input_tokens), "tokens in", ""),
            (round_number(usage.output_tokens), "tokens out", ""),
            (cost(usage), "cost", ""),
        ]);
    }
    totals
}

fn row<'a>(monitor: &Monitor, view: TaskView<'a>, secrets: &Secrets) -> Row<'a> {
    let record = monitor.history().task(&view.task.id);
    let attempts: Vec<_> = record.into_iter().flat_map(TaskRecord::current_attempts).collect();
    let description = clean(view.task.description.trim(), secrets);
    let title = text::headline(&description, 90);
    let failure = |attempt: &&AttemptRecord| {
        let setback = attempt.setback().filter(|setback| setback.kind.is_failure())?;
        let heading = format!(
            "Attempt {}, {}: {}",
            attempt.number,
            words::local(attempt.started, "%b %-d %H:%M:%S"),
            setback.reason
        );
        Some((
            clean(&heading, secrets),
            text::excerpt(&clean(&setback.detail, secrets), EXCERPT_BYTES).into_owned(),
        ))
    };
    let (done, question) = match view.situation {
        Situation::Done(done) => (done.as_ref(), None),
        Situation::Asks(question) => (None, Some(clean(question, secrets))),
        _ => (None, None),
    };
    let took = attempts.iter().map(|attempt| attempt.duration()).reduce(|sum, next| sum + next);
    Row {
        id: inert(view.task.id.as_str()),
        description: (title != description)
            .then(|| text::excerpt(&description, DESCRIPTION_BYTES).into_owned()),
        status: view.status,
        is_weak: view.status == Status::Completed && done.is_none_or(|done| done.proof.is_weak()),
        attempts: attempts.len(),
        started: attempts
            .first()
            .map(|first| words::local(first.started, "%b %-d %H:%M:%S"))
            .unwrap_or_default(),
        took: took.map(words::duration).unwrap_or_default(),
        tokens: view.usage.map(|usage| round_number(usage.tokens())).unwrap_or_default(),
        cost: view.usage.map(cost).unwrap_or_default(),
        commit: done.and_then(|done| done.commit.as_ref()),
        result: clean(
            &done.map_or_else(|| words::describe(view), |done| done.proof.to_string()),
            secrets,
        ),
        failures: attempts.iter().rev().filter_map(failure).take(MOST_FAILURES).collect(),
        title,
        question,
    }
}

fn shapes<'a>(graph: &'a Graph, layout: &Layout) -> Vec<Shape<'a>> {
    let mut edges = graph.edges.chunk_by(|one, next| one.to == next.to).peekable();
    let shape = |(number, node): (usize, &'a crate::graph::Node)| {
        let (middle, top) = layout.places[number]?;
        let own = edges.next_if(|edges| edges[0].to == number).unwrap_or_default();
        Some(Shape {
            corner: (middle - NODE.0 / 2, top),
            lines: [fit(&node.name, 18), fit(&node.title, 22)],
            edges: own
                .iter()
                .filter_map(|edge| Some((layout.path(edge.from, edge.to)?, edge.is_membership)))
                .collect(),
            number,
            node,
        })
    };
    graph.nodes.iter().enumerate().filter_map(shape).collect()
}
