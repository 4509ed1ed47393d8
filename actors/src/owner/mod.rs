//! The `owner` actor: one person. It supervises their lane, outbox, keeper and voice sessions, and passes news
//! between them.

mod missed;
mod roster;
mod shelf;

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

pub use missed::Notification;
use qwenaudio_protocol::{
    Millis,
    debug::{Stage, TurnTiming},
    ids::{InputId, OwnerId, SessionId, TaskId, TurnId},
    input::Attachment,
    question::{Grant, Question},
    tools::TaskBrief,
    wire::{InlineItem, ServerEvent, TaskChange, TaskEvent},
};
pub(crate) use roster::{Claim, ClientId, Wish};
use tokio::sync::oneshot;

use self::{
    missed::Missed,
    roster::{Effect, Roster},
    shelf::Shelf,
};
use crate::{
    client::Sink,
    gateway::Services,
    history::History,
    keeper::{self, Keeper, Sign},
    lane::{self, LaneActor, Request},
    locale::Locale,
    outbox::{self, OutboxActor},
    stopwatch::Timings,
    supervision::{ActorId, Addr, Behavior, Context, Exit, Fault, Kind, Reply},
    voice::{self, Input, Surroundings, VoiceActor},
};

const MAX_CLIENTS: usize = 64;
const MAX_WATCHERS: usize = 256;

pub(crate) enum Msg {
    /// None if the owner has too many clients.
    Join(Arrival, Reply<Option<Seat>>),
    Leave(ClientId),
    Present {
        client: ClientId,
        wish: Wish,
        claim: Claim,
        locale: Locale,
        reply: Reply<()>,
    },
    /// A typed turn, or without text, files for the next spoken one.
    Enter {
        client: ClientId,
        text: Option<String>,
        files: Vec<Attachment>,
        reply: Reply<()>,
    },
    Submit(Request, Vec<InputId>, lane::Outcome<TaskId>),
    Watch(TaskId, Sink, Reply<bool>),
    IsIdle(Reply<bool>),
    Lane(lane::Msg),
    Keeper(keeper::Msg),
    Publish(Arc<TaskEvent>),
    SuspensionChanged,
    Mark(TurnId, Stage, Millis),
    Timings(Reply<Vec<TurnTiming>>),
    Grants(Vec<Grant>),
    Question {
        first: Option<(SessionId, Question)>,
        settled: Option<Question>,
    },
    ResultsDue(SessionId),
    Note(SessionId, TaskBrief),
    ChildExited(ActorId, Exit),
}

#[derive(Clone)]
pub(crate) struct Arrival {
    pub session: SessionId,
    pub sink: Sink,
    pub is_asleep: Arc<AtomicBool>,
}

/// A client's place with its owner.
pub(crate) struct Seat {
    pub voice: Addr<voice::Msg>,
    pub holds_voice: Arc<AtomicBool>,
    /// Ends if the owner fails. If it ends with a message, the seat is not to be taken again.
    pub lost: oneshot::Receiver<&'static str>,
}

struct Client {
    session: SessionId,
    sink: Sink,
    voice: Addr<voice::Msg>,
    locale: Locale,
    holds_voice: Arc<AtomicBool>,
    seat: oneshot::Sender<&'static str>,
}

struct Staff {
    lane: Addr<lane::Msg>,
    outbox: Addr<outbox::Msg>,
    keeper: Addr<keeper::Msg>,
}

pub(crate) struct OwnerActor {
    id: OwnerId,
    services: Services,
    staff: Option<Staff>,
    roster: Roster,
    shelf: Shelf,
    missed: Missed,
    timings: Timings,
    clients: BTreeMap<ClientId, Client>,
    watchers: Vec<(TaskId, Sink)>,
}

impl OwnerActor {
    pub fn new(id: OwnerId, services: Services) -> Self {
        let (roster, shelf, missed, timings, clients, watchers) = Default::default();
        Self { id, services, staff: None, roster, shelf, missed, timings, clients, watchers }
    }

    fn to_lane(&self, msg: lane::Msg) {
        if let Some(staff) = &self.staff {
            staff.lane.send(msg);
        }
    }

    fn to_outbox(&self, msg: outbox::Msg) {
        if let Some(staff) = &self.staff {
            staff.outbox.send(msg);
        }
    }

    fn to_keeper(&self, msg: keeper::Msg) {
        if let Some(staff) = &self.staff {
            staff.keeper.send(msg);
        }
    }

    fn to_voice(&self, client: Option<ClientId>, msg: voice::Msg) {
        if let Some(client) = client.and_then(|id| self.clients.get(&id)) {
            client.voice.send(msg);
        }
    }

    fn join(&mut self, Arrival { session, sink, is_asleep }: Arrival, ctx: &mut Context<Self>) -> Option<Seat> {
        let Staff { lane, outbox, keeper } = self.staff.as_ref().filter(|_| self.clients.len() < MAX_CLIENTS)?;
        let around = Surroundings {
            services: self.services.clone(),
            session: session.clone(),
            history: History { store: self.services.store.clone(), owner: self.id.clone(), session: session.clone() },
            sink: sink.clone(),
            is_asleep,
            owner: ctx.addr().clone(),
            lane: lane.clone(),
            outbox: outbox.clone(),
            keeper: keeper.clone(),
        };
        let voice = ctx.supervise("client", move || VoiceActor::new(around.clone()));
        let ((seat, lost), holds_voice) = (oneshot::channel(), Arc::<AtomicBool>::default());
        self.roster.join(voice.id(), session.clone());
        let locale = Locale::default();
        let client = Client { session, sink, voice: voice.clone(), locale, holds_voice: holds_voice.clone(), seat };
        self.clients.insert(voice.id(), client);
        Some(Seat { voice, holds_voice, lost })
    }

    fn leave(&mut self, id: ClientId) -> Option<Client> {
        self.roster.leave(id);
        let client = self.clients.remove(&id)?;
        if self.clients.values().all(|other| other.session != client.session) {
            self.to_keeper(keeper::Msg::Conversation(client.session.clone(), Sign::Left));
        }
        Some(client)
    }

    fn enter(&mut self, id: ClientId, text: Option<String>, files: Vec<Attachment>, now: Millis) {
        let Some(client) = self.clients.get(&id) else { return };
        let expires_at = now.saturating_add(self.services.limits.session_ttl_ms);
        let files = files.into_iter().map(|file| self.shelf.put(&client.session, file, expires_at)).collect();
        client.voice.send(voice::Msg::Input(match text {
            Some(text) => Input::Typed { text, files },
            None => Input::Staged(files),
        }));
    }

    fn publish(&mut self, event: Arc<TaskEvent>) {
        let inline = (event.change == TaskChange::Completed).then(|| InlineItem::of(&event.task)).flatten();
        for client in self.roster.viewers(&event.task.session_id).iter().filter_map(|id| self.clients.get(id)) {
            client.sink.send(ServerEvent::Task(event.clone()));
            inline.clone().into_iter().for_each(|item| client.sink.send(ServerEvent::Inline { item }));
        }
        for (_, sink) in self.watchers.iter().filter(|(task, _)| *task == event.task.id) {
            sink.send(ServerEvent::Task(event.clone()));
        }
    }

    fn child_exited(&mut self, child: ActorId, exit: Exit) {
        self.to_outbox(outbox::Msg::VoiceLost(child));
        match (self.clients.get(&child), exit) {
            (Some(client), Exit::Restarted) => {
                client.voice.send(voice::Msg::Locale(client.locale.clone()));
                self.roster.brief(child);
            }
            (Some(_), _) => {
                let why = "This voice session keeps failing. The gateway's log has the cause.";
                self.leave(child).map(|client| client.seat.send(why));
            }
            (None, _) => {}
        }
    }

    fn perform(&mut self) {
        if self.roster.effects.is_empty() {
            return;
        }
        while let Some(effect) = self.roster.effects.pop_front() {
            match effect {
                Effect::Input(id, input) => self.to_voice(Some(id), voice::Msg::Input(input)),
                Effect::Tell(id, event) => self.to_voice(Some(id), voice::Msg::Forward(event)),
            }
        }
        self.clients.iter().for_each(|(id, client)| client.holds_voice.store(self.roster.holder == Some(*id), Relaxed));
        self.to_outbox(outbox::Msg::Event(outbox::Event::AudienceChanged));
    }
}

impl Behavior for OwnerActor {
    type Msg = Msg;
    const KIND: Kind = Kind::Owner;

    async fn start(&mut self, ctx: &mut Context<Self>) -> Result<(), Fault> {
        let (id, services, owner) = (self.id.clone(), self.services.clone(), ctx.addr().clone());
        let outbox = ctx.supervise("outbox", move || OutboxActor::new(id.clone(), services.clone(), owner.clone()));
        let (id, services, owner, to) = (self.id.clone(), self.services.clone(), ctx.addr().clone(), outbox.clone());
        let lane =
            ctx.supervise("lane", move || LaneActor::new(id.clone(), services.clone(), owner.clone(), to.clone()));
        let (id, services) = (self.id.clone(), self.services.clone());
        let keeper = ctx.supervise("keeper", move || Keeper::new(id.clone(), services.clone()));
        self.staff = Some(Staff { lane, outbox, keeper });
        Ok(())
    }

    async fn handle(&mut self, msg: Msg, ctx: &mut Context<Self>) -> Result<(), Fault> {
        match msg {
            Msg::Join(arrival, reply) => {
                if let Err(Some(seat)) = reply.send(self.join(arrival, ctx)) {
                    ctx.addr().send(Msg::Leave(seat.voice.id()));
                }
            }
            Msg::Leave(client) => {
                self.leave(client);
                ctx.stop(client);
            }
            Msg::Present { client, wish, claim, locale, reply } => {
                self.to_voice(Some(client), voice::Msg::Locale(locale.clone()));
                self.clients.entry(client).and_modify(|client| client.locale = locale);
                self.roster.present(client, wish, claim);
                self.perform();
                let _ = reply.send(());
            }
            Msg::Enter { client, text, files, reply } => {
                self.enter(client, text, files, ctx.now());
                let _ = reply.send(());
            }
            Msg::Submit(request, refs, reply) => match self.shelf.get(&request.session, &refs) {
                Ok(files) => self.to_lane(lane::Msg::Submit(request, files, reply)),
                Err(error) => drop(reply.send(Err(error))),
            },
            Msg::Watch(task, sink, reply) => {
                self.watchers.retain(|(_, sink)| sink.is_open());
                let has_room = self.watchers.len() < MAX_WATCHERS;
                self.watchers.extend(has_room.then_some((task, sink)));
                let _ = reply.send(has_room);
            }
            Msg::IsIdle(reply) if self.clients.is_empty() && self.watchers.iter().all(|(_, sink)| !sink.is_open()) => {
                if let Some(Staff { lane, keeper, .. }) = &self.staff {
                    keeper.send(keeper::Msg::IsIdle(lane.clone(), reply));
                }
            }
            Msg::IsIdle(reply) => drop(reply.send(false)),
            Msg::Lane(msg) => self.to_lane(msg),
            Msg::Keeper(msg) => self.to_keeper(msg),
            Msg::Publish(event) => {
                self.missed.follow(&event, ctx.now() + self.services.limits.offline_notification_delay_ms);
                self.publish(event);
            }
            Msg::Mark(turn, stage, at) => self.timings.mark(turn, stage, at),
            Msg::Timings(reply) => drop(reply.send(self.timings.0.clone().into())),
            Msg::SuspensionChanged => {
                let input = Input::Suspension(self.services.suspension.load_full());
                self.clients.values().for_each(|client| client.voice.send(voice::Msg::Input(input.clone())));
            }
            Msg::Grants(grants) => {
                self.clients
                    .values()
                    .for_each(|client| client.sink.send(ServerEvent::Grants { grants: grants.clone() }));
            }
            Msg::Question { first, settled } => self.roster.set_question(first, settled),
            Msg::ResultsDue(session) => {
                self.to_voice(self.roster.listener(&session), voice::Msg::Input(Input::ResultsDue))
            }
            Msg::Note(session, brief) => {
                self.to_voice(self.roster.listener(&session), voice::Msg::Input(Input::Progress(brief)));
            }
            Msg::ChildExited(child, exit) => self.child_exited(child, exit),
        }
        self.perform();
        Ok(())
    }

    fn deadline(&self) -> Option<Millis> {
        self.shelf.deadline().into_iter().chain(self.missed.deadline()).min()
    }

    async fn timeout(&mut self, ctx: &mut Context<Self>) -> Result<(), Fault> {
        self.shelf.expire(ctx.now());
        let missed = self.missed.take_due(|session| self.roster.listener(session).is_some(), ctx.now());
        if let (Some(notification), Some(notify)) = (missed, &self.services.notify) {
            notify(notification);
        }
        Ok(())
    }

    fn child_exited(child: ActorId, exit: Exit) -> Option<Msg> {
        Some(Msg::ChildExited(child, exit))
    }

    fn summary(&self) -> String {
        format!("{} clients, voice {}", self.clients.len(), if self.roster.holder.is_some() { "held" } else { "free" })
    }
}
