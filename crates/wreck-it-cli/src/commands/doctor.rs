//! `wreck-it doctor`

use wreck_it_core::{Problem, text};
use wreck_it_engine::{Finding, examine};
use wreck_it_host::Secrets;

use crate::args::Place;
use crate::exit::{Exit, Outcome};
use crate::settings::Settings;
use crate::view::{self, Terminal, Tone};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    place: Place,

    #[command(flatten)]
    settings: Settings,
}

pub(crate) async fn execute(Args { place, settings }: Args) -> Outcome {
    let mut for_github = None;
    let staff = |project: &mut wreck_it_engine::Project| {
        let team = settings.for_a_workflow(&project.config).apply(project);
        for_github = Some(project.clone());
        team
    };
    let mut findings = examine(place.dir(), place.choice(), staff).await?;
    if let Some(project) = for_github {
        findings.extend(crate::github::examine(&project).await);
    }
    let (mut terminal, secrets) = (Terminal::stdout(), Secrets::gather([]));
    let width = findings.iter().map(|finding| finding.subject.len()).max().unwrap_or(0);
    for Finding { subject, result, is_vital } in &findings {
        let mut row = |tone, mark: &str, subject: &str, said: &str| {
            terminal.styled(tone, &secrets.redact(&format!("{mark:4}  {subject:width$}  {said}")));
        };
        match result.clone().map_err(Problem::from) {
            Ok(found) => row(Tone::Plain, "ok", subject, &found),
            Err(Problem { message, fix }) => {
                let (tone, mark) =
                    if *is_vital { (Tone::Bad, "FAIL") } else { (Tone::Plain, "note") };
                row(tone, mark, subject, &message);
                row(Tone::Plain, "", "", &format!("fix: {fix}"));
            }
        }
    }

    let available = wreck_it_providers::available().await;
    terminal.line("");
    let none = if available.is_empty() { " none" } else { "" };
    terminal.styled(Tone::Heading, &format!("Agents found, for --model-provider:{none}"));
    available.iter().for_each(|(provider, sign)| terminal.line(&format!("  {provider:10} {sign}")));

    let faults: Vec<_> = findings
        .iter()
        .filter(|it| it.is_vital)
        .filter_map(|it| it.result.as_ref().err())
        .collect();
    terminal.line("");
    let Some(first) = faults.first() else {
        terminal.styled(
            Tone::Good,
            "Ready. No model was called, so a bad key or login will show only in a run.",
        );
        view::advice(&mut terminal, &[(place.suggest("run", None), "with the same flags")]);
        return Ok(Exit::DONE);
    };
    terminal.styled(
        Tone::Bad,
        &format!("{} to put right before a run.", text::count(faults.len(), "thing")),
    );
    Ok(Exit::refusing(first))
}
