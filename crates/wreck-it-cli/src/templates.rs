//! Ready-made sets of ralphs.

use wreck_it_core::{Config, Problem, text};
use wreck_it_engine::{CONFIG, Choice, Project};
use wreck_it_host::{TextFile, files};

use crate::view::Terminal;

pub(crate) struct Template {
    pub(crate) name: &'static str,
    pub(crate) about: &'static str,
    /// `[[ralphs]]` tables, with a blank line between each two.
    tables: &'static str,
    /// By the ralph's name.
    task_files: &'static [(&'static str, &'static str)],
}

pub(crate) const TEMPLATES: &[Template] = &[Template {
    name: "engineering-team",
    about: "Four ralphs: one keeps the docs true, two propose features, and one builds them",
    tables: include_str!("../templates/engineering-team/ralphs.toml"),
    task_files: &[
        ("docs", include_str!("../templates/engineering-team/docs-tasks.json")),
        ("features", include_str!("../templates/engineering-team/features-tasks.json")),
        ("planner", include_str!("../templates/engineering-team/planner-tasks.json")),
        ("feature-dev", include_str!("../templates/engineering-team/feature-dev-tasks.json")),
    ],
}];

pub(crate) fn named(name: &str) -> Result<&'static Template, Problem> {
    TEMPLATES.iter().find(|template| template.name == name).ok_or_else(|| {
        let fix = format!("Use one of: {}.", text::list(TEMPLATES.iter().map(|it| it.name), 9));
        Problem::new(format!("there is no template named {name:?}"), fix)
    })
}

/// The text that a ralph which came from a template starts with, if it has no task file yet.
pub(crate) async fn seed_for(
    project: &Project,
    ralph: &str,
) -> Result<Option<&'static str>, Problem> {
    let Some(template) = project.config.ralph(ralph)?.template.as_deref().map(named).transpose()?
    else {
        return Ok(None);
    };
    match template.task_files.iter().find(|(name, _)| *name == ralph) {
        Some((_, text)) if project.lacks_task_file().await? => Ok(Some(text)),
        _ => Ok(None),
    }
}

impl Template {
    /// Whatever is there already stays as it is.
    pub(crate) async fn apply(&self, project: &Project) -> Result<(), Problem> {
        let (branch, mut terminal) = (project.state_branch()?, Terminal::stdout());
        let added = self.add_ralphs(project)?;
        terminal.line(&match added.is_empty() {
            true => format!("{CONFIG} has these ralphs already."),
            false => format!("Added to {CONFIG}: {}.", added.join(", ")),
        });
        let remote = branch.remote().await.ok();
        if let Some(remote) = &remote {
            // If it cannot be reached, the push below says so.
            let _ = branch.pull(remote).await;
        }
        for (ralph, _) in self.task_files {
            let choice = Choice { ralph: Some((*ralph).to_owned()), ..Choice::default() };
            let mut project = Project::open(project.work_dir(), choice).await?;
            if let Some(text) = seed_for(&project, ralph).await? {
                project.seed(text).await?;
                terminal.line(&format!(
                    "Wrote {} on the branch {}.",
                    project.source_name(),
                    branch.name
                ));
            }
        }
        let message = format!("Add the {} template\n", self.name);
        let pushed = match &remote {
            Some(remote) => branch.push(remote, &message).await.map_err(|error| error.to_string()),
            None => Err("there is no remote".to_owned()),
        };
        if let (Ok(_), Some(remote)) = (&pushed, &remote) {
            terminal.line(&format!("{} is pushed to {remote}.", branch.name));
        }
        if let Err(why) = pushed {
            branch.commit(&message).await?;
            terminal.line(&format!(
                "{} is not pushed: {}. The first run in CI makes it.",
                branch.name,
                text::headline(&why, 120)
            ));
        }
        Ok(())
    }

    /// Tables go at the end, where they change the meaning of no line above them.
    fn add_ralphs(&self, project: &Project) -> Result<Vec<String>, Problem> {
        let path = project.work_dir().join(CONFIG);
        if !files::occupied(&path) {
            files::replace(&path, "")?;
        }
        let mut file = TextFile::read(&path)?
            .ok_or_else(|| Problem::new(format!("{CONFIG} cannot be read"), "Mend its link."))?;
        let (line_end, mut added) =
            (if file.text.contains("\r\n") { "\r\n" } else { "\n" }, Vec::new());
        for (table, (name, _)) in self.tables.split("\n\n").zip(self.task_files) {
            if project.config.ralphs.iter().all(|ralph| ralph.name != *name) {
                let gap = ["\n\n", "\n", ""][usize::from(file.text.ends_with('\n'))
                    + 2 * usize::from(file.text.is_empty())];
                file.text += &format!("{gap}{}\n", table.trim_end()).replace('\n', line_end);
                added.push((*name).to_owned());
            }
        }
        if toml::from_str::<Config>(&file.text).is_err() {
            return Err(Problem::new(
                format!("no ralph can be added to {CONFIG}"),
                "Write its ralphs as [[ralphs]] tables.",
            ));
        } else if !added.is_empty() {
            file.write_if(&path, || true)?;
        }
        Ok(added)
    }
}
