//! `wreck-it show`

use std::path::Path;

use wreck_it_core::{Outcome as AttemptOutcome, Role, TaskId, text};
use wreck_it_engine::{AttemptView, words};
use wreck_it_host::files;

use crate::args::{Place, word};
use crate::exit::{Exit, Outcome};
use crate::view::{self, Terminal, Tone};

const EXCERPT_BYTES: usize = 6_000;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    place: Place,

    /// The task
    #[arg(value_parser = word::<TaskId>)]
    id: TaskId,

    /// Do not shorten long text
    #[arg(long)]
    full: bool,
}

pub(crate) async fn execute(args: Args) -> Outcome {
    let (overview, attempts) = args.place.open().await?.attempts(&args.id).await?;
    let mut page = Page { terminal: Terminal::stdout(), args: &args };
    if let Some(view) = overview.task(&args.id) {
        page.terminal.styled(
            Tone::Heading,
            &format!("[{}] {}: {}", args.id, view.status, view::describe(view)),
        );
        page.quote(&view.task.description);
    }
    if attempts.is_empty() {
        page.terminal.line("It has not been attempted here.");
    }
    attempts.iter().try_for_each(|attempt| page.attempt(attempt))?;
    Ok(Exit::DONE)
}

struct Page<'a> {
    terminal: Terminal,
    args: &'a Args,
}

impl Page<'_> {
    fn attempt(
        &mut self,
        AttemptView { record, files, diff }: &AttemptView,
    ) -> wreck_it_host::Result<()> {
        let result = words::outcome(record);
        let title = match record.role {
            Some(Role::Replanner) => "The re-planner".to_owned(),
            _ => format!("Attempt {}", record.number),
        };
        self.terminal.line("");
        let started = view::local(record.started, "%Y-%m-%d %H:%M:%S");
        self.terminal.styled(
            Tone::Heading,
            &format!("=== {title}, started {started} on {}: {result}", record.base.short()),
        );
        record.usage.inspect(|&usage| self.terminal.line(&view::spending(usage)));
        if let Some(proposal) = record
            .setback()
            .filter(|it| record.role == Some(Role::Replanner) && !it.detail.is_empty())
        {
            self.section("Its proposal", &proposal.detail);
        }
        self.file("Prompt", &files.prompt())?;
        self.file("Transcript", &files.transcript())?;
        self.section("Diff", diff.as_deref().unwrap_or_default());
        self.file("Check output", &files.checks())?;
        if let AttemptOutcome::Ended(_, Some(kept)) = &record.outcome {
            let command = format!(
                "git switch -c {}-kept-{} {}",
                self.args.id.slug(),
                record.id,
                kept.reference
            );
            self.terminal.line("");
            self.terminal.line(&format!(
                "To take this attempt over as a branch: {}",
                self.args.place.git(&command)
            ));
        }
        Ok(())
    }

    fn file(&mut self, title: &str, path: &Path) -> wreck_it_host::Result<()> {
        self.section(title, &files::read_text(path)?);
        Ok(())
    }

    fn section(&mut self, title: &str, body: &str) {
        let remark = match body.trim().len() {
            0 => " none",
            length if length > EXCERPT_BYTES && !self.args.full => {
                " (shortened; --full shows it all)"
            }
            _ => "",
        };
        self.terminal.line("");
        self.terminal.line(&format!("{title}:{remark}"));
        self.quote(body);
    }

    fn quote(&mut self, body: &str) {
        self.terminal.quotation(&text::excerpt(
            body.trim(),
            if self.args.full { usize::MAX } else { EXCERPT_BYTES },
        ));
    }
}
