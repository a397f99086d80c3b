//! `wreck-it merge`

use std::time::Duration;

use tokio_util::sync::CancellationToken;
use wreck_it_cloud::Pull;
use wreck_it_core::{Backend, DEFAULT_AGENT, Problem, Provider, Runtime};
use wreck_it_engine::{Conflicted, Project, Resolver};
use wreck_it_host::process;

use crate::args::{Place, word};
use crate::exit::{Exit, Outcome};
use crate::settings::Settings;
use crate::view::Terminal;
use crate::{github, supervise};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Who resolves them: copilot_cli (or, without that program, the configured agent), cloud_agent
    /// (asked in a comment) or cli (git alone) [default: copilot_cli]
    #[arg(long, value_name = "NAME", value_parser = word::<Backend>)]
    backend: Option<Backend>,

    /// The folder to work in [default: the current one]
    #[arg(short, long, value_name = "DIR")]
    work_dir: Option<std::path::PathBuf>,

    #[command(flatten)]
    settings: Settings,
}

pub(crate) async fn execute(Args { backend, work_dir, settings }: Args) -> Outcome {
    if settings.runtime.is_some_and(|runtime| runtime != Runtime::Local) {
        return Err(Problem::new("merge takes no --runtime", "Use --backend cloud_agent.").into());
    }
    resolve(Place { work_dir, ..Place::default() }.open_quietly(false).await?, settings, backend)
        .await
}

pub(super) async fn resolve(
    mut project: Project,
    settings: Settings,
    backend: Option<Backend>,
) -> Outcome {
    let github = github::connect(&project).await?;
    let pulls: Vec<_> =
        github.open_pulls().await?.into_iter().filter(Pull::has_conflicts).collect();
    if pulls.is_empty() {
        Terminal::stdout().line(&format!("No pull request in {} has conflicts.", github.slug()));
        return Ok(Exit::DONE);
    }
    let copilot = Provider::Copilot.as_str();
    let agent = match backend.unwrap_or(Backend::CopilotCli) {
        Backend::CloudAgent => {
            for pull in &pulls {
                super::unstuck::report(
                    &github.ask_to_resolve(pull, &project.config).await?,
                    "has conflicts",
                );
            }
            return Ok(Exit::DONE);
        }
        Backend::CopilotCli => {
            Some(if process::find(copilot).is_some() { copilot } else { DEFAULT_AGENT })
        }
        Backend::Cli => None,
    };
    let team = settings.apply(&mut project);
    let limit = project.config.max_time.map_or(Duration::MAX, |time| Duration::from_secs(time.0));
    let resolver = Resolver::new(project, team, agent.map(str::to_owned)).await?;
    let (signal, cancel) = (supervise::interruption()?, CancellationToken::new());
    let mut resolving = std::pin::pin!(resolve_all(&resolver, pulls, &cancel));
    tokio::select! {
        outcome = &mut resolving => outcome,
        () = tokio::time::sleep(limit) => {
            cancel.cancel();
            Terminal::stdout().line("The time limit is reached.");
            resolving.await.map(|_| Exit::LIMIT)
        }
        number = signal => {
            cancel.cancel();
            resolving.await.map(|_| Exit::after_signal(number))
        }
    }
}

async fn resolve_all(resolver: &Resolver, pulls: Vec<Pull>, cancel: &CancellationToken) -> Outcome {
    let mut exit = Exit::DONE;
    for Pull { number, title, branch, base, .. } in
        pulls.into_iter().take_while(|_| !cancel.is_cancelled())
    {
        let outcome = resolver.resolve(&Conflicted { number, title, branch, base }, cancel).await?;
        let mut terminal = Terminal::stdout();
        match outcome {
            Ok(commit) => terminal
                .line(&format!("#{number} is resolved, checked and pushed as {}.", commit.short())),
            Err(setback) => {
                terminal.line(&format!("#{number} was left as it is: {}", setback.reason));
                terminal.quotation(&wreck_it_core::text::excerpt(&setback.detail, 2_000));
                exit = Exit::NEEDS_A_PERSON;
            }
        }
    }
    Ok(exit)
}
