//! The `acp_session` actor: one open session of one process. Its decisions are in [`machine`].

mod elicitation;
mod machine;
mod permission;
mod speech;
#[cfg(test)]
mod tests;
mod transcript;

use std::{collections::BTreeMap, sync::Arc};

use agent_client_protocol::{
    UntypedMessage,
    v1::schema::{AGENT_METHOD_NAMES as METHOD, ContentBlock, PromptCapabilities, PromptRequest, SessionId},
};
pub use machine::{Aftermath, Answer, Prompt, Report, Request};
use machine::{Effect, Event, Machine};
use qwenaudio_actors::supervision::{Addr, Behavior, Context, Fault, Job, Kind, Reply};
use qwenaudio_protocol::{
    Millis,
    backend::{BackendError, TaskRef},
    ids::{OwnerId, QuestionId},
};

use super::{
    Shared, agent, content,
    open::{Listed, Sessions, Target},
    peer::Peer,
    trouble::Trouble,
    wire::{Inbound, Waiting},
};

pub enum Msg {
    Opened(Result<Listed, Trouble>),
    Prompt(Prompt),
    Stop,
    Inbound(Inbound),
    Withdrawn(QuestionId),
    Answer(QuestionId, Answer, Reply<Result<(), BackendError>>),
}

/// What a session is started with.
#[derive(Clone)]
pub struct Start {
    pub shared: Arc<Shared>,
    pub owner: OwnerId,
    pub agent: Addr<agent::Msg>,
    pub key: agent::Key,
    pub peer: Peer,
    pub target: Target,
}

pub struct Session {
    start: Start,
    native: Option<SessionId>,
    machine: Machine,
    /// Each with the work that watches for its withdrawal.
    waiting: BTreeMap<QuestionId, (Waiting, Job)>,
}

impl Session {
    pub fn new(start: Start) -> Self {
        Self { machine: Machine::new(start.shared.settings.clone()), start, native: None, waiting: BTreeMap::new() }
    }

    fn report(&self, report: Report) {
        self.start.agent.send(agent::Msg::Report(self.start.key, report));
    }

    fn event_of(&mut self, inbound: Inbound, ctx: &mut Context<Self>) -> Event {
        match inbound {
            Inbound::Observed(observations) => Event::Observed(observations),
            Inbound::PromptEnded(end) => Event::Ended(end),
            Inbound::Visited(page) => Event::Visited(page),
            Inbound::Asked(asked) => {
                let (request, waiting) = *asked;
                let id = self.fresh_id(if matches!(request, Request::Permission(_)) { "auth" } else { "ask" });
                self.hold(id.clone(), waiting, ctx);
                Event::Asked(id, Box::new(request))
            }
        }
    }

    fn fresh_id(&self, prefix: &str) -> QuestionId {
        format!("{prefix}_{}", self.start.shared.nursery.ids.next().simple()).into()
    }

    fn hold(&mut self, id: QuestionId, waiting: Waiting, ctx: &mut Context<Self>) {
        let (cancellation, withdrawn) = (waiting.cancellation(), id.clone());
        let watch = ctx.job(async move {
            cancellation?.cancelled().await;
            Some(Msg::Withdrawn(withdrawn))
        });
        self.waiting.insert(id, (waiting, watch));
    }

    async fn perform(&mut self, effects: Vec<Effect>, ctx: &mut Context<Self>) -> Result<(), Fault> {
        let mut effects = std::collections::VecDeque::from(effects);
        while let Some(effect) = effects.pop_front() {
            let Start { shared, owner, peer, .. } = &self.start;
            match effect {
                Effect::Publish(id, update) => shared.listeners.publish(&TaskRef { owner: owner.clone(), id }, update),
                Effect::Report(report) => self.report(report),
                Effect::Respond(id, response) => {
                    if let (Some((waiting, _)), Some(response)) = (self.waiting.remove(&id), response) {
                        waiting.answer(response);
                    }
                }
                Effect::Cancel => self.native.iter().for_each(|native| peer.cancel(native)),
                Effect::Send(prompt) => {
                    if let Err(name) = self.send(prompt).await? {
                        effects.extend(self.machine.handle(Event::Unsendable(name), ctx.now()));
                    }
                }
                Effect::Overlap => return Err("a prompt came for a session whose turn is open".into()),
            }
        }
        Ok(())
    }

    /// The inner error names an attachment that the agent does not take.
    async fn send(&mut self, prompt: Prompt) -> Result<Result<(), String>, Fault> {
        let Start { peer, agent, .. } = &self.start;
        let native = self.native.clone().ok_or("a prompt came for a session that is not open")?;
        let (session, capabilities) = (native.clone(), peer.capabilities.clone());
        let is_light = prompt.attachments.is_empty() && prompt.artifacts.is_empty();
        let encode = move || request_of(session, prompt, &capabilities.prompt_capabilities);
        let request = if is_light { encode() } else { tokio::task::spawn_blocking(encode).await? };
        let agent = agent.clone();
        // By way of the agent's mailbox, behind the turn's updates.
        let ended = move |end| {
            agent.send(agent::Msg::Inbound(native, Inbound::PromptEnded(end)));
        };
        Ok(request.map(|request| peer.prompt(request, ended)))
    }
}

fn request_of(session: SessionId, prompt: Prompt, accepts: &PromptCapabilities) -> Result<UntypedMessage, String> {
    // Some agents join blocks with nothing between them.
    let mut blocks = vec![ContentBlock::from(prompt.paragraphs.join("\n\n"))];
    for file in &prompt.attachments {
        blocks.push(content::attachment_block(file, accepts).ok_or(&file.name)?);
    }
    blocks.extend(prompt.artifacts.iter().filter_map(|artifact| content::artifact_block(artifact, accepts)));
    UntypedMessage::new(METHOD.session_prompt, PromptRequest::new(session, blocks)).map_err(|error| error.message)
}

impl Behavior for Session {
    type Msg = Msg;
    const KIND: Kind = Kind::AcpSession;

    async fn start(&mut self, ctx: &mut Context<Self>) -> Result<(), Fault> {
        let Start { shared, owner, peer, target, .. } = self.start.clone();
        ctx.spawn(async move {
            Some(Msg::Opened(Sessions { shared: &shared, peer: &peer, owner: &owner }.open(target).await))
        });
        Ok(())
    }

    async fn handle(&mut self, msg: Msg, ctx: &mut Context<Self>) -> Result<(), Fault> {
        let event = match msg {
            Msg::Opened(opened) => {
                self.native = opened.as_ref().ok().map(|listed| listed.session_id.clone());
                self.report(Report::Opened(opened));
                return Ok(());
            }
            Msg::Answer(id, answer, reply) => {
                let answered = self.machine.answer(&id, answer);
                let _ = reply.send(answered.as_ref().map(drop).map_err(Clone::clone));
                self.perform(answered.into_iter().collect(), ctx).await?;
                return Ok(());
            }
            Msg::Prompt(prompt) => Event::Prompt(prompt),
            Msg::Stop => Event::Stop,
            Msg::Withdrawn(id) => Event::Withdrawn(id),
            Msg::Inbound(inbound) => self.event_of(inbound, ctx),
        };
        let effects = self.machine.handle(event, ctx.now());
        self.perform(effects, ctx).await
    }

    fn deadline(&self) -> Option<Millis> {
        self.machine.deadline()
    }

    async fn timeout(&mut self, ctx: &mut Context<Self>) -> Result<(), Fault> {
        let effects = self.machine.handle(Event::Timeout, ctx.now());
        self.perform(effects, ctx).await
    }

    fn summary(&self) -> String {
        if self.native.is_none() { "opening".into() } else { self.machine.summary() }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        match &self.native {
            Some(native) if self.machine.is_busy() => self.start.peer.cancel(native),
            _ => {}
        }
    }
}
