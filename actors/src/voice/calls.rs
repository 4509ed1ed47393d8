//! The model's tool calls: which may act, when, and whether their outputs call for more words.

use qwenaudio_protocol::{
    Millis,
    ids::{CallId, QuestionId, ResponseId},
    realtime::{Command, Fact, Purpose},
    tools::{ErrorCode, ToolCall, ToolError, ToolOutput},
};

use super::{
    io::{Effect, Ticket, ToolJob},
    machine::Voice,
    replies::Cause,
    turns::{Content, Generation},
};

/// How long a call that rests on the user's words waits for their transcript.
const TRANSCRIPT_WAIT_MS: Millis = 800;
const MAX_OPEN: usize = 32;

struct Call {
    ticket: Ticket,
    id: CallId,
    response: ResponseId,
    turn: Generation,
    /// The question that it answers.
    question: Option<QuestionId>,
    stage: Stage,
}

enum Stage {
    Held { call: ToolCall, until: Millis },
    Running,
    Answered(FollowUp),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum FollowUp {
    Never,
    /// Work or an answer was simply handed over, which needs saying only once.
    IfSilent,
    Always,
}

#[derive(Default)]
pub(super) struct Calls {
    open: Vec<Call>,
    tickets: u64,
    /// The last question that a call of ours has settled.
    settled: Option<QuestionId>,
}

impl Calls {
    pub fn are_open(&self, response: &ResponseId) -> bool {
        self.open.iter().any(|call| call.response == *response)
    }

    pub fn are_running(&self) -> bool {
        self.open.iter().any(|call| !matches!(call.stage, Stage::Answered(_)))
    }

    /// Whether the model itself has answered this question, and so need not be told.
    pub fn have_answered(&self, question: &QuestionId) -> bool {
        let is_running = |call: &Call| matches!(call.stage, Stage::Running) && call.question.as_ref() == Some(question);
        self.settled.as_ref() == Some(question) || self.open.iter().any(is_running)
    }

    pub fn clear(&mut self) {
        self.open.clear();
    }

    pub fn deadline(&self) -> Option<Millis> {
        self.open
            .iter()
            .filter_map(|call| if let Stage::Held { until, .. } = call.stage { Some(until) } else { None })
            .min()
    }
}

impl Voice {
    pub fn tool_called(&mut self, response: ResponseId, id: CallId, call: Result<ToolCall, ToolError>) {
        let refusal = |code, message| ToolOutput::Failed(ToolError::new(code, message));
        let turn = match self.replies.get(&response).filter(|reply| reply.is_live()).map(|reply| &reply.cause) {
            None => Err(ToolOutput::Superseded),
            Some(_) if self.calls.open.len() >= MAX_OPEN => {
                Err(refusal(ErrorCode::InvalidCall, "Too many calls at once."))
            }
            Some(Cause::Turn(turn, _)) => Ok(*turn),
            // Otherwise an agent's result could put words in the user's mouth.
            Some(_) => {
                Err(refusal(ErrorCode::NoUserTurn, "Tools act only on what the user has just said. Wait for them."))
            }
        };
        let turn = match turn {
            Ok(turn) => turn,
            Err(output) => return self.command(Command::Tell(Fact::ToolOutput { call: id, output })),
        };
        self.calls.tickets += 1;
        let ticket = Ticket(self.calls.tickets);
        self.calls.open.push(Call { ticket, id, response, turn, question: None, stage: Stage::Running });
        match (call, self.calls.open.last_mut()) {
            (Ok(call), Some(open)) => open.stage = Stage::Held { call, until: self.now + TRANSCRIPT_WAIT_MS },
            (call, _) => call.err().into_iter().for_each(|error| self.tool_done(ticket, ToolOutput::Failed(error))),
        }
    }

    /// Runs held calls, in order, once all that they rest on is known; then asks for a follow-up where one is due.
    pub fn release_calls(&mut self) {
        while let Some(index) = self.calls.open.iter().position(|call| matches!(call.stage, Stage::Held { .. })) {
            let open = &mut self.calls.open[index];
            let Stage::Held { call, until } = &open.stage else { break };
            let is_wanted = self.replies.get(&open.response).is_some_and(|reply| reply.is_live());
            let Some(turn) = self.turns.get_mut(open.turn).filter(|turn| is_wanted && turn.content != Content::Noise)
            else {
                let ticket = open.ticket;
                self.tool_done(ticket, ToolOutput::Superseded);
                continue;
            };
            let rests_on_words = turn.began_over_playback
                || matches!(call, ToolCall::RespondPermission { .. })
                || matches!(call, ToolCall::Notes(notes) if notes.action.is_destructive());
            if rests_on_words && turn.is_undecided() && *until > self.now {
                break;
            }
            turn.has_acted = true;
            if matches!(call, ToolCall::EnterSleep {}) && !self.presence.doze() {
                let why = "I cannot sleep here, because nothing could wake me. Mute me, or turn on the wake phrase.";
                let ticket = open.ticket;
                self.tool_done(ticket, ToolOutput::Failed(ToolError::new(ErrorCode::CannotSleep, why)));
                continue;
            }
            let files = turn.files.iter().map(|file| file.id.clone()).collect();
            let job = ToolJob { call: call.clone(), turn: turn.id.clone(), files, testimony: turn.testimony() };
            open.question = match call {
                ToolCall::RespondPermission { permission_id, .. } => Some(permission_id.clone()),
                ToolCall::RespondAgentInput { .. } => job.testimony.question.clone(),
                _ => None,
            };
            open.stage = Stage::Running;
            self.effects.push_back(Effect::RunTool(open.ticket, Box::new(job)));
        }
        self.follow_up();
    }

    pub fn tool_done(&mut self, ticket: Ticket, output: ToolOutput) {
        let Some(call) = self.calls.open.iter_mut().find(|call| call.ticket == ticket) else { return };
        call.stage = Stage::Answered(match output {
            ToolOutput::Sleeping => FollowUp::Never,
            ToolOutput::Accepted { .. } | ToolOutput::Duplicate { .. } | ToolOutput::AuthorizationPending { .. } => {
                FollowUp::IfSilent
            }
            ToolOutput::Decided { .. } | ToolOutput::Answered { .. } => {
                self.calls.settled = call.question.clone();
                FollowUp::IfSilent
            }
            _ => FollowUp::Always,
        });
        let call = call.id.clone();
        self.command(Command::Tell(Fact::ToolOutput { call, output }));
    }

    /// All the calls of one response get one follow-up, and none if it has already said what there is to say.
    fn follow_up(&mut self) {
        while let Some(Call { response, turn, .. }) = self.calls.open.first() {
            let (response, turn) = (response.clone(), *turn);
            let reply = self.replies.get(&response).filter(|reply| reply.is_live());
            let own = || self.calls.open.iter().filter(|call| call.response == response);
            if reply.is_some_and(|reply| !reply.is_generated)
                || own().any(|call| !matches!(call.stage, Stage::Answered(_)))
            {
                return;
            }
            let needed = own()
                .filter_map(|call| if let Stage::Answered(needed) = call.stage { Some(needed) } else { None })
                .max();
            let is_owed = reply.is_some_and(|reply| {
                needed >= Some(if reply.has_words() { FollowUp::Always } else { FollowUp::IfSilent })
            });
            self.calls.open.retain(|call| call.response != response);
            if is_owed {
                self.owe(turn, Purpose::AfterTools);
            }
        }
    }
}
