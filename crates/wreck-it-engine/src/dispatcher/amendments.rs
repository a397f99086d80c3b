//! What a planner's, a re-planner's or an evaluator's word does to the backlog.

use wreck_it_core::{Event, Problem, Role, Setback, SetbackKind, StopReason, Task, text};
use wreck_it_host::Result;
use wreck_it_scheduler::{Replan, default_jobs};

use super::Dispatcher;
use crate::attempt::Attempt;
use crate::follow_ups::{self, amender};
use crate::round::goal_label;

impl Dispatcher<'_> {
    pub(super) async fn take_proposal(
        &mut self,
        attempt: Box<Attempt>,
        proposed: Vec<Task>,
    ) -> Result<()> {
        if attempt.task.is_spec() {
            self.end(attempt, proposal_for_spec(&proposed)).await?;
            return self.reschedule();
        }
        // It was found to fit when the agent gave it, but a person may have edited the plan since.
        let taken = match (attempt.role, self.position_of(&attempt)) {
            (Role::Planner, _) => self.take_plan(&attempt.task, proposed)?,
            (_, Some(failed)) => self.take_replan(failed, proposed)?,
            (_, None) => Ok("the task was changed meanwhile".to_owned()),
        };
        match taken {
            Ok(what) => self.end(attempt, Setback::new(SetbackKind::Planning, what)).await?,
            Err(why) => {
                self.end_planning(attempt, Setback::new(SetbackKind::Agent, why.message)).await?
            }
        }
        self.reschedule()
    }

    /// Ends a planner's or a re-planner's turn that came to nothing.
    pub(super) async fn end_planning(
        &mut self,
        attempt: Box<Attempt>,
        setback: Setback,
    ) -> Result<()> {
        if attempt.role == Role::Planner {
            let transcript = self.shop.state.attempt(&attempt.task.id, attempt.id).transcript();
            let fix = format!(
                "Its replies are in {}. Try again, or with a clearer goal.",
                transcript.display()
            );
            let problem = Problem::new(self.shop.secrets.redact(&setback.reason), fix);
            self.stop(StopReason::NoPlan { problem });
        }
        self.end(attempt, Setback { kind: SetbackKind::Planning, ..setback }).await
    }

    fn take_plan(&mut self, goal: &Task, proposed: Vec<Task>) -> Result<Result<String, Problem>> {
        let mut tasks =
            match amender(self.backlog).plan_for_goal(proposed, self.tally.round.only_plans) {
                Ok(tasks) => tasks,
                Err(why) => return Ok(Err(why)),
            };
        let what = format!("planned {}", text::count(tasks.len(), "task"));
        tasks.iter_mut().for_each(|task| task.labels.push(goal_label(&goal.description)));
        self.backlog.add(None, Some(goal.description.clone()), tasks)?;
        self.goal = None;
        self.jobs =
            self.shop.config.jobs.map_or_else(|| default_jobs(self.backlog.plan()), usize::from);
        Ok(Ok(what))
    }

    fn take_replan(
        &mut self,
        failed: usize,
        proposed: Vec<Task>,
    ) -> Result<Result<String, Problem>> {
        let Replan { revision, tasks, pieces } =
            match amender(self.backlog).replan(failed, proposed) {
                Ok(replan) => replan,
                Err(why) => return Ok(Err(why)),
            };
        let added = text::list(tasks.iter().map(|task| &task.id), 8);
        let what = match (pieces, &revision) {
            (2.., _) => format!("split into {added}"),
            (_, Some(_)) if added.is_empty() => "rewritten".to_owned(),
            (_, Some(_)) => format!("rewritten, and put after {added}"),
            (_, None) => format!("put after {added}"),
        };
        let task = self.backlog.plan().tasks()[failed].id.clone();
        self.backlog.add(Some(task.clone()), None, tasks)?;
        self.backlog.record(Event::TaskReplanned { task, revision, pieces })?;
        Ok(Ok(format!("{what}, with fresh attempts")))
    }

    /// Has an evaluator wait for the tasks that it proposed or, failing those, for one that mends
    /// its issues.
    pub(super) fn order_fixes(&mut self, evaluator: usize, attempt: &Attempt) -> Result<()> {
        let (id, amender) = (&attempt.task.id, amender(self.backlog));
        let own =
            follow_ups::proposed(&self.shop.state.attempt(id, attempt.id), &self.shop.source_file);
        let own = own
            .and_then(|tasks| amender.fixes(evaluator, tasks))
            .ok()
            .filter(|tasks| !tasks.is_empty());
        let round = self.backlog.record_of(evaluator).own_attempts().count();
        let description = format!(
            "Mend what evaluation {round} of \"{id}\" found.\n\nThe evaluator was asked: {}\n\nIt reported:\n\n{}",
            text::excerpt(&attempt.task.description, 2_000),
            text::fenced(
                &attempt.issues.iter().map(|issue| format!("- {issue}\n")).collect::<String>()
            ),
        );
        let fix = || {
            amender.fixes(
                evaluator,
                vec![Task::new(format!("{}-fix-{round}", id.slug()).parse()?, description)],
            )
        };
        let tasks = own.map_or_else(fix, Ok)?;
        self.backlog.add(Some(id.clone()), None, tasks)?;
        self.reschedule()
    }
}

/// A spec is its author's, so nothing is done with this.
fn proposal_for_spec(pieces: &[Task]) -> Setback {
    let piece = |Task { id, description, acceptance_criteria, .. }: &Task| {
        let criteria: String = acceptance_criteria.iter().map(|it| format!("\n- {it}")).collect();
        format!("# {id}\n\n{description}\n{criteria}\n\n")
    };
    let names = text::list(pieces.iter().map(|task| &task.id), 8);
    Setback::new(SetbackKind::Planning, format!("the re-planner proposes in its place: {names}"))
        .with_detail(pieces.iter().map(piece).collect::<String>().trim_end())
}
