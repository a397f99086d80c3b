//! Finds out, before any is paid, whether the agents that a run needs can be used within its budget.

use std::collections::{BTreeMap, BTreeSet};

use wreck_it_core::{Config, DEFAULT_AGENT, Problem, Profile, Refusal, Role, Runtime, Task, Team};
use wreck_it_scheduler::Routing;
use wreck_it_store::config;

use crate::meter::Meter;

/// The agents that `tasks` may come to, and a meter for them. One that none of them needs may be
/// missing, since a shared settings file can name agents that not everyone has.
pub(super) async fn hire(
    team: &Team,
    config: &Config,
    tasks: &[Task],
    elsewhere: &[Runtime],
) -> Result<(BTreeMap<String, Profile>, Meter), Refusal> {
    check_names(team, config, tasks)?;
    let needed = needed(config, tasks);
    let meter = meter_for(team, config, &needed).await;
    let mut profiles = BTreeMap::new();
    for name in needed {
        profiles.insert(name.to_owned(), admit(team, &meter, name).await?);
    }
    for &runtime in elsewhere {
        let profile = team.executor(runtime)?.profile().await?;
        meter.admit(&profile, profile.metering)?;
        profiles.insert(runtime.to_string(), profile);
    }
    Ok((profiles, meter))
}

pub(crate) fn needed<'a>(config: &'a Config, tasks: &'a [Task]) -> BTreeSet<&'a str> {
    let helpers = [Role::Critic, Role::Replanner]
        .into_iter()
        .filter(|&role| config.helper_limit(role, true) > 0);
    let helpers: Vec<_> = helpers.collect();
    // Work that is done elsewhere needs an agent here only to review it or to re-plan it.
    let needs_one = |task: &&Task| config.runtime_of(task) == Runtime::Local || !helpers.is_empty();
    Routing(&config.agents).needed_for(tasks.iter().filter(needs_one), &helpers)
}

pub(crate) async fn meter_for(team: &Team, config: &Config, needed: &BTreeSet<&str>) -> Meter {
    let mut default_max_cost = None;
    // A task that is added during the run may go to the default one.
    for name in needed.iter().copied().chain([DEFAULT_AGENT]) {
        default_max_cost = default_max_cost
            .or(profile_of(team, name).await.ok().and_then(|it| it.default_max_cost));
    }
    Meter::new(config, default_max_cost)
}

pub(crate) async fn admit(team: &Team, meter: &Meter, name: &str) -> Result<Profile, Refusal> {
    let place = |problem: Problem| {
        if name == DEFAULT_AGENT { problem } else { problem.at(format_args!("agent \"{name}\"")) }
    };
    let profile = profile_of(team, name).await.map_err(|refusal| match refusal {
        Refusal::Input(problem) => Refusal::Input(place(problem)),
        Refusal::Agent(problem) => Refusal::Agent(place(problem)),
    })?;
    meter.admit(&profile, profile.metering).map_err(place)?;
    Ok(profile)
}

async fn profile_of(team: &Team, name: &str) -> Result<Profile, Refusal> {
    team.member(name)?.profile().await
}

pub(crate) fn check_names(team: &Team, config: &Config, tasks: &[Task]) -> Result<(), Problem> {
    for (name, table) in &config.agents {
        if name.parse().is_ok_and(|it: Runtime| it != Runtime::Local) {
            let problem = Problem::new(
                format!("\"{name}\" is the name of a runtime"),
                "Give that agent another name.",
            );
            return Err(problem.at(config::PATH));
        }
        for other in [&table.fallback, &table.escalate_to].into_iter().flatten() {
            team.member(other)
                .map_err(|problem| problem.at(format_args!("{}, [agents.{name}]", config::PATH)))?;
        }
    }
    let local = tasks.iter().filter(|task| config.runtime_of(task) == Runtime::Local);
    for (task, agent) in local.filter_map(|task| Some((task, task.agent.as_ref()?))) {
        team.member(agent).map_err(|problem| problem.at(format_args!("task \"{}\"", task.id)))?;
    }
    Ok(())
}
