//! The `link` actor: a voice session's connection to its provider.

mod machine;

pub(crate) use machine::{Downtime, LinkStatus, Serial};
use qwenaudio_protocol::{
    Millis,
    realtime::{Closed, Command, Event, Medium, Personal, Setup},
};
use tokio::sync::mpsc::{self, error::TrySendError};

use self::machine::{Effect, Link, Phase};
use crate::{
    keeper,
    lane::{self, Pick},
    locale::{Locale, rfc3339},
    supervision::{Addr, Behavior, Context, Fault, Job, Kind},
    toolbox,
    voice::{self, Surroundings},
};

/// About 20 seconds of microphone. A provider that far behind is as good as gone.
const COMMAND_QUEUE: usize = 1024;
const EVENT_QUEUE: usize = 32;
const SETUP_TASKS: usize = 5;

pub(crate) enum Msg {
    Open(Medium, Locale),
    Close,
    Reset,
    Command(Option<Serial>, Command),
    Event(Serial, Event),
    Closed(Serial, Closed),
}

pub(crate) struct LinkActor {
    link: Link,
    around: Surroundings,
    voice: Addr<voice::Msg>,
    locale: Locale,
    connection: Option<(mpsc::Sender<Command>, [Job; 2])>,
}

async fn setup(around: &Surroundings, locale: &Locale, medium: Medium) -> Setup {
    // A conversation without its past is better than none.
    let history = around.history.context().await.unwrap_or_default();
    let mut active_tasks = around.lane.ask(|reply| lane::Msg::Briefs(Pick::Active, reply)).await.unwrap_or_default();
    active_tasks.truncate(SETUP_TASKS);
    let (persona, documents) = keeper::recall(&*around.services.documents, &around.history.owner).await;
    let tools = toolbox::on_offer(&*around.services.toolbox).await;
    Setup {
        medium,
        time_zone: locale.zone_name(),
        locale: locale.language.clone(),
        local_time: rfc3339(&locale.local_time(around.services.clock.now())),
        agent: around.services.backend_health().await.ok().filter(|it| it.enabled).map(|it| it.description.label),
        history,
        active_tasks,
        personal: Personal { persona, documents, tools },
    }
}

impl LinkActor {
    pub fn new(around: Surroundings, voice: Addr<voice::Msg>) -> Self {
        Self { link: Link::new(around.services.ids.rng()), around, voice, locale: Locale::default(), connection: None }
    }

    fn connect(&mut self, serial: Serial, medium: Medium, withhold_latest_turn: bool, ctx: &mut Context<Self>) {
        let (commands, command_queue) = mpsc::channel(COMMAND_QUEUE);
        let (events, mut event_queue) = mpsc::channel(EVENT_QUEUE);
        let (ended, why) = tokio::sync::oneshot::channel();
        let (around, locale) = (self.around.clone(), self.locale.clone());
        let conversation = ctx.job(async move {
            if withhold_latest_turn {
                let _ = around.history.withhold_latest_turn().await;
            }
            let setup = setup(&around, &locale, medium).await;
            let _ = ended.send(around.services.realtime.converse(setup, command_queue, events).await);
            None
        });
        let (link, voice) = (ctx.addr().clone(), self.voice.clone());
        let pump = ctx.job(async move {
            let mut why = why;
            loop {
                tokio::select! {
                    biased;
                    Some(event) = event_queue.recv() => {
                        link.room().await;
                        voice.room().await;
                        link.send(Msg::Event(serial, event));
                    }
                    why = &mut why => return why.ok().map(|why| Msg::Closed(serial, why)),
                }
            }
        });
        self.connection = Some((commands, [conversation, pump]));
    }

    fn perform(&mut self, ctx: &mut Context<Self>) {
        while let Some(effect) = self.link.effects.pop_front() {
            match effect {
                Effect::Pass(event) => self.voice.send(voice::Msg::Input(voice::Input::Provider(event))),
                Effect::Send(command) => {
                    if let Some((commands, _)) = &self.connection
                        && let Err(TrySendError::Full(_)) = commands.try_send(command)
                    {
                        self.link.abort(Closed::Dropped("The voice service has stopped reading.".into()), ctx.now());
                    }
                }
                Effect::Connect { serial, medium, withhold_latest_turn } => {
                    self.connect(serial, medium, withhold_latest_turn, ctx);
                }
                Effect::Disconnect => self.connection = None,
                Effect::Status(serial, status) => {
                    if let LinkStatus::Down(_, Some(cause)) = &status {
                        tracing::warn!(cause, "the voice provider is unavailable");
                    }
                    self.voice.send(voice::Msg::Connected(serial, status));
                }
            }
        }
    }
}

impl Behavior for LinkActor {
    type Msg = Msg;
    const KIND: Kind = Kind::Link;

    async fn handle(&mut self, msg: Msg, ctx: &mut Context<Self>) -> Result<(), Fault> {
        match msg {
            Msg::Command(serial, command) => self.link.command(serial, command),
            Msg::Event(serial, event) => self.link.event(serial, event, ctx.now()),
            Msg::Open(medium, locale) => {
                self.locale = locale;
                self.link.open(medium, ctx.now());
            }
            Msg::Close => self.link.close(),
            Msg::Reset => self.link.abort(Closed::Expired, ctx.now()),
            Msg::Closed(serial, why) => self.link.closed(serial, why, ctx.now()),
        }
        self.perform(ctx);
        Ok(())
    }

    fn deadline(&self) -> Option<Millis> {
        self.link.deadline()
    }

    async fn timeout(&mut self, ctx: &mut Context<Self>) -> Result<(), Fault> {
        self.link.handle_timeout(ctx.now());
        self.perform(ctx);
        Ok(())
    }

    fn summary(&self) -> String {
        match self.link.phase {
            Phase::Off => "off",
            Phase::Connecting { .. } => "connecting",
            Phase::Up { .. } => "connected",
            Phase::Waiting { .. } => "backing off",
            Phase::Halted => "halted",
        }
        .into()
    }
}
