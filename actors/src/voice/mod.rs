//! The `voice` actor: one client's conversation. All audio passes through it, and it waits for nothing.

mod answers;
mod calls;
mod floor;
mod io;
mod machine;
mod presence;
mod promises;
mod questions;
mod replies;
mod tools;
mod turns;

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

pub(crate) use io::{Input, Part, Playback};
pub(crate) use presence::SleepSupport;
use qwenaudio_protocol::{
    Millis,
    audio::Audio,
    debug::Stage,
    ids::{SessionId, TurnId},
    wire::ServerEvent,
};
use tokio::sync::mpsc;

use self::{io::Effect, machine::Voice};
use crate::{
    client::Sink,
    gateway::Services,
    history::History,
    keeper::{self, Sign},
    lane,
    link::{self, LinkActor, LinkStatus, Serial},
    locale::Locale,
    outbox::{self, LeaseId, Offer, Receipt},
    owner,
    stopwatch::Spotter,
    supervision::{ActorId, Addr, Behavior, Context, Exit, Fault, Job, Kind},
    toolbox::Allowance,
};

const WAKE_QUEUE: usize = 256;

pub(crate) enum Msg {
    Input(Input),
    /// What follows comes from this connection to the provider.
    Connected(Serial, LinkStatus),
    Offer(Option<Offer>),
    Locale(Locale),
    /// For the client, in order with its audio.
    Forward(ServerEvent),
    LinkRestarted,
}

/// All that outlives a restart of the voice actor.
#[derive(Clone)]
pub(crate) struct Surroundings {
    pub services: Services,
    pub session: SessionId,
    pub history: History,
    pub sink: Sink,
    /// Kept with the socket, so that no restart opens the microphone to a provider.
    pub is_asleep: Arc<AtomicBool>,
    pub owner: Addr<owner::Msg>,
    pub lane: Addr<lane::Msg>,
    pub outbox: Addr<outbox::Msg>,
    pub keeper: Addr<keeper::Msg>,
}

pub(crate) struct VoiceActor {
    voice: Voice,
    around: Surroundings,
    locale: Locale,
    allowance: Allowance,
    spotter: Spotter,
    link: Option<Addr<link::Msg>>,
    connection: Option<Serial>,
    lease: Option<(LeaseId, Addr<Receipt>)>,
    wake_listener: Option<(mpsc::Sender<Audio>, Job)>,
}

impl VoiceActor {
    pub fn new(around: Surroundings) -> Self {
        let Services { limits, realtime, wake, ids, .. } = &around.services;
        let mut voice = Voice::new(*limits, realtime.describe(), ids.rng());
        voice.presence.wake_phrase = wake.as_ref().map(|wake| wake.phrase());
        Self {
            voice,
            around,
            locale: Locale::default(),
            allowance: Allowance::default(),
            spotter: Spotter::default(),
            link: None,
            connection: None,
            lease: None,
            wake_listener: None,
        }
    }

    fn to_link(&self, msg: link::Msg) {
        if let Some(link) = &self.link {
            link.send(msg);
        }
    }

    fn mark(&self, turn: TurnId, stage: Stage) {
        self.around.owner.send(owner::Msg::Mark(turn, stage, self.voice.now));
    }

    fn perform(&mut self, ctx: &mut Context<Self>) {
        while let Some(effect) = self.voice.effects.pop_front() {
            match effect {
                Effect::Client(event) => {
                    let reached = self.spotter.spot(&event);
                    self.around.sink.send(event);
                    reached.into_iter().for_each(|(turn, stage)| self.mark(turn, stage));
                }
                Effect::Provider(command) => self.to_link(link::Msg::Command(self.connection, command)),
                Effect::OpenLink(medium) => self.to_link(link::Msg::Open(medium, self.locale.clone())),
                Effect::CloseLink => self.to_link(link::Msg::Close),
                Effect::ResetLink => self.to_link(link::Msg::Reset),
                Effect::Asleep(is_asleep) => {
                    self.around.is_asleep.store(is_asleep, Relaxed);
                    self.wake_listener = self.around.services.wake.clone().filter(|_| is_asleep).map(|wake| {
                        let ((microphone, audio), rate) =
                            (mpsc::channel(WAKE_QUEUE), self.voice.provider.input_sample_rate);
                        (
                            microphone,
                            ctx.job(async move { Some(Msg::Input(Input::WakePhrase(wake.listen(rate, audio).await))) }),
                        )
                    });
                }
                Effect::ListenForWake(audio) => {
                    if let Some((microphone, _)) = &self.wake_listener {
                        let _ = microphone.try_send(audio);
                    }
                }
                Effect::Record(message) => {
                    // The store logs a failure, and the talk goes on without its record.
                    let recorded = self.around.history.record(message);
                    ctx.spawn(async { recorded.await.ok().and(None) });
                    self.around.keeper.send(keeper::Msg::Conversation(self.around.session.clone(), Sign::Talked));
                }
                Effect::Claim { heard } => {
                    let voice = ctx.addr().clone();
                    let offer = self.around.outbox.request(|reply| outbox::Msg::Claim { voice, heard, reply });
                    ctx.spawn(async { Some(Msg::Offer(offer.await.ok().flatten())) });
                }
                Effect::Report(id, receipt) => {
                    if let Some((_, lease)) = self.lease.as_ref().filter(|(held, _)| *held == id) {
                        lease.send(receipt);
                    }
                }
                Effect::RunTool(ticket, job) => {
                    self.mark(job.turn.clone(), Stage::ToolCalled);
                    let output = tools::run(*job, &self.around, &self.locale, &mut self.allowance);
                    ctx.spawn(async move { Some(Msg::Input(Input::ToolDone(ticket, output.await))) });
                }
            }
        }
    }
}

impl Behavior for VoiceActor {
    type Msg = Msg;
    const KIND: Kind = Kind::Voice;

    async fn start(&mut self, ctx: &mut Context<Self>) -> Result<(), Fault> {
        let (around, voice) = (self.around.clone(), ctx.addr().clone());
        let name = self.voice.provider.key.clone();
        self.link = Some(ctx.supervise(name, move || LinkActor::new(around.clone(), voice.clone())));
        self.voice.handle(Input::Suspension(self.around.services.suspension.load_full()), ctx.now());
        if self.around.is_asleep.load(Relaxed) {
            self.voice.handle(Input::Sleep, ctx.now());
        }
        self.perform(ctx);
        Ok(())
    }

    async fn handle(&mut self, msg: Msg, ctx: &mut Context<Self>) -> Result<(), Fault> {
        let now = ctx.now();
        match msg {
            Msg::Input(input) => self.voice.handle(input, now),
            Msg::Connected(serial, status) => {
                self.connection = Some(serial);
                self.voice.handle(Input::Link(status), now);
            }
            Msg::Offer(offer) => {
                let batch = offer.map(|Offer { batch, lease }| {
                    self.lease = Some((batch.lease, lease));
                    batch
                });
                self.voice.handle(Input::Offer(batch), now);
            }
            Msg::Locale(locale) => self.locale = locale,
            Msg::Forward(event) => self.around.sink.send(event),
            // Behind whatever the failed link had already sent.
            Msg::LinkRestarted => ctx.addr().send(Msg::Input(Input::Link(LinkStatus::Restarted))),
        }
        self.perform(ctx);
        Ok(())
    }

    fn deadline(&self) -> Option<Millis> {
        self.voice.deadline()
    }

    async fn timeout(&mut self, ctx: &mut Context<Self>) -> Result<(), Fault> {
        self.voice.handle_timeout(ctx.now());
        self.perform(ctx);
        Ok(())
    }

    fn child_exited(_: ActorId, _: Exit) -> Option<Msg> {
        Some(Msg::LinkRestarted)
    }

    fn summary(&self) -> String {
        let part = match self.voice.part {
            Part::Observer => "observing",
            Part::Reader => "text only",
            Part::Holder { microphone: true } => "holds the voice",
            Part::Holder { microphone: false } => "holds the voice, microphone off",
        };
        let part = if self.voice.presence.is_asleep() { "asleep" } else { part };
        format!("{part}, {:?}, turn {}", self.voice.state(), self.voice.turns.generation().0).to_lowercase()
    }
}
