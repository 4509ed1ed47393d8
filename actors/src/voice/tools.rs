//! Carries out the model's tool calls.

use std::{future::ready, time::Duration};

use futures::{
    FutureExt,
    future::{BoxFuture, join_all},
};
use qwenaudio_protocol::{
    Millis,
    external::{Approval, ExternalCall},
    ids::{InputId, QuestionId, TaskId, TurnId},
    tools::{ErrorCode, TaskBrief, Timed, ToolCall, ToolError, ToolOutput},
};

use super::{Surroundings, io::ToolJob};
use crate::{
    keeper::{self, Warrant},
    lane::{self, Pick, Request, Settled, When},
    locale::{Locale, rfc3339},
    owner,
    permission::{Ruling, Submission},
    records::Plan,
    supervision::{Addr, Gone},
    toolbox::{self, Allowance},
};

/// Most agents stop at once, and then the assistant can say "stopped" rather than "stopping".
const CANCEL_WAIT: Duration = Duration::from_millis(400);

impl From<Gone> for ToolError {
    fn from(gone: Gone) -> Self {
        Self::new(ErrorCode::Unavailable, gone.to_string())
    }
}

type Running = BoxFuture<'static, Result<ToolOutput, ToolError>>;

/// A call's first message is sent before this returns, so that calls take effect in order.
pub(super) fn run(
    job: ToolJob,
    around: &Surroundings,
    locale: &Locale,
    allowance: &mut Allowance,
) -> impl Future<Output = ToolOutput> + use<> {
    let ToolJob { call, turn, files, testimony } = job;
    let (lane, id, now) = (&around.lane, around.services.ids.task(), around.services.clock.now());
    let submit = |objective, plan, refs| {
        let (id, session, turn) = (id.clone(), around.session.clone(), Some(turn.clone()));
        submit(&around.owner, Request { id, session, turn, retry_of: None, objective, plan, call: None }, refs)
    };
    let running: Running = match call {
        ToolCall::SpawnThinking { objective, input_refs } => submit(objective, None, [files, input_refs].concat()),
        ToolCall::ScheduleReminder { reminder, execute_at, delay_seconds, action, recurrence } => {
            match Plan::new(&When { execute_at, delay_seconds, recurrence }, action, id.clone(), locale, now) {
                Ok(plan) => submit(reminder, Some(plan), if action == Timed::Task { files } else { Vec::new() }),
                Err(error) => ready(Err(error)).boxed(),
            }
        }
        // The session's own state machine has already taken it up.
        ToolCall::EnterSleep {} => ready(Ok(ToolOutput::Sleeping)).boxed(),
        ToolCall::GetAgentTaskStatus { task_id, list_all } => {
            let tasks = briefs(lane, task_id.map_or(if list_all { Pick::All } else { Pick::Latest }, Pick::One));
            async { Ok(ToolOutput::Tasks { tasks: tasks.await? }) }.boxed()
        }
        ToolCall::CancelAgentTask { task_id, all } => {
            cancel(lane.clone(), task_id.map_or(if all { Pick::Active } else { Pick::Latest }, Pick::One)).boxed()
        }
        ToolCall::GetCurrentTime {} => ready(Ok(time(now, locale))).boxed(),
        ToolCall::RespondPermission { permission_id, decision, evidence } => answer(
            lane,
            Some(permission_id),
            Submission::Relayed { claim: Ruling::Permission(decision), evidence, testimony },
        ),
        ToolCall::RespondAgentInput { task_id, answer: input } => {
            let submission = Submission::Relayed { claim: Ruling::Input(input), evidence: String::new(), testimony };
            let (tasks, lane) =
                (lane.ask(move |reply| lane::Msg::Tasks(Pick::One(task_id.clone()), reply)), lane.clone());
            async move {
                let request = tasks.await?.pop().and_then(|task| task.input_request);
                answer(&lane, request.map(|request| request.id), submission).await
            }
            .boxed()
        }
        // Not asked again if the keeper fails: a change may already have been made.
        ToolCall::Memory(call) => {
            let output = around.keeper.request(|reply| keeper::Msg::Memory(call, reply));
            async { output.await?.map(ToolOutput::Memory) }.boxed()
        }
        ToolCall::Notes(call) => {
            let output = around.keeper.request(|reply| keeper::Msg::Notes(call, Warrant::Relayed(testimony), reply));
            async { output.await?.map(ToolOutput::Notes) }.boxed()
        }
        ToolCall::External(call) => {
            external(call, id, turn, around, allowance).unwrap_or_else(|error| ready(Err(error)).boxed())
        }
    };
    running.map(|output| output.unwrap_or_else(ToolOutput::Failed))
}

fn submit(owner: &Addr<owner::Msg>, request: Request, refs: Vec<InputId>) -> Running {
    let (id, timing) = (request.id.clone(), request.plan.as_ref().map(Plan::timing));
    let submitted = owner.ask(move |reply| owner::Msg::Submit(request.clone(), refs.clone(), reply));
    async move {
        Ok(match (submitted.await??, timing) {
            (task_id, _) if task_id != id => ToolOutput::Duplicate { task_id },
            (task_id, Some(timing)) => ToolOutput::Scheduled { task_id, timing },
            (task_id, None) => ToolOutput::Accepted { task_id },
        })
    }
    .boxed()
}

/// A call that needs approval becomes a task. Any other is answered within the turn.
fn external(
    call: ExternalCall,
    id: TaskId,
    turn: TurnId,
    around: &Surroundings,
    allowance: &mut Allowance,
) -> Result<Running, ToolError> {
    let Surroundings { services, session, owner, lane, .. } = around.clone();
    let tool = toolbox::find(&*services.toolbox, &call.name)?;
    allowance.admit(&turn, &tool, &call)?;
    let running = async move {
        let grants = lane.ask(|reply| lane::Msg::Grants { revoke: None, reply }).await?;
        if tool.policy.approval == Approval::None || grants.iter().any(|grant| grant.session_id == session) {
            return Ok(ToolOutput::External { content: toolbox::run(&*services.toolbox, &call).await? });
        }
        let objective = lane::describe_call(&tool.label, &call);
        let request =
            Request { id, session, turn: Some(turn), retry_of: None, objective, plan: None, call: Some(call) };
        Ok(match submit(&owner, request, Vec::new()).await? {
            ToolOutput::Accepted { task_id } => ToolOutput::AuthorizationPending { task_id },
            repeat => repeat,
        })
    };
    Ok(running.boxed())
}

fn briefs(lane: &Addr<lane::Msg>, pick: Pick) -> impl Future<Output = Result<Vec<TaskBrief>, Gone>> + use<> {
    lane.ask(move |reply| lane::Msg::Briefs(pick.clone(), reply))
}

/// Not asked again if the lane fails: "the latest task" could by then be another one.
fn cancel(lane: Addr<lane::Msg>, pick: Pick) -> impl Future<Output = Result<ToolOutput, ToolError>> {
    let cancelled = lane.request(|reply| lane::Msg::Cancel(pick, reply));
    async move {
        let ids: Vec<TaskId> = cancelled.await?;
        let ended = ids.iter().map(|id| lane.request(|reply| lane::Msg::AwaitEnd(id.clone(), reply)));
        let _ = tokio::time::timeout(CANCEL_WAIT, join_all(ended)).await;
        let mut tasks = Vec::new();
        for id in ids {
            tasks.extend(briefs(&lane, Pick::One(id)).await?);
        }
        Ok(ToolOutput::CancelRequested { tasks })
    }
}

fn answer(lane: &Addr<lane::Msg>, question: Option<QuestionId>, submission: Submission) -> Running {
    let settled = question.map(|id| lane.request(|reply| lane::Msg::Answer(id, submission, reply)));
    async {
        let not_pending = || ToolError::new(ErrorCode::NotPending, "That request is no longer waiting for an answer.");
        let Settled { question, ruling } = settled.ok_or_else(not_pending)?.await??;
        let task_id = question.task().clone();
        match ruling.ok_or_else(not_pending)? {
            Ruling::Permission(decision) => Ok(ToolOutput::Decided { task_id, decision }),
            Ruling::Input(_) => Ok(ToolOutput::Answered { task_id }),
        }
    }
    .boxed()
}

fn time(now: Millis, locale: &Locale) -> ToolOutput {
    let local = locale.local_time(now);
    ToolOutput::Time {
        iso_utc: local.timestamp().to_string(),
        local_time: rfc3339(&local),
        weekday: local.strftime("%A").to_string(),
        time_zone: locale.zone_name(),
        locale: locale.language.clone().unwrap_or_default(),
    }
}
