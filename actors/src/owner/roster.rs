//! An owner's clients: which one holds the voice, and which is told what.

use std::collections::{BTreeMap, VecDeque};

use qwenaudio_protocol::{
    ids::SessionId,
    question::Question,
    wire::{Holder, Ownership, ServerEvent},
};

use crate::{
    supervision::ActorId,
    voice::{Input, Part, SleepSupport},
};

/// A client is known by its voice session, whose id survives restarts.
pub(crate) type ClientId = ActorId;

/// What a client has asked to be.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Wish {
    pub identity: Holder,
    pub wants_voice: bool,
    pub microphone: bool,
    /// Whether it wants results as text while it does not hold the voice.
    pub reads: bool,
    pub sleep: SleepSupport,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Claim {
    None,
    IfFree,
    Takeover,
}

#[derive(Debug, PartialEq)]
pub(super) enum Effect {
    Input(ClientId, Input),
    Tell(ClientId, ServerEvent),
}

struct Client {
    session: SessionId,
    /// None until it has said.
    wish: Option<Wish>,
}

#[derive(Default)]
pub(super) struct Roster {
    clients: BTreeMap<ClientId, Client>,
    pub holder: Option<ClientId>,
    question: Option<(SessionId, Question)>,
    pub effects: VecDeque<Effect>,
}

impl Roster {
    pub fn join(&mut self, id: ClientId, session: SessionId) {
        self.clients.insert(id, Client { session, wish: None });
        self.put_question(None);
    }

    pub fn leave(&mut self, id: ClientId) {
        self.clients.remove(&id);
        if self.holder.take_if(|holder| *holder == id).is_some() {
            self.show_ownership_to_all();
        }
        self.put_question(None);
    }

    pub fn present(&mut self, id: ClientId, wish: Wish, claim: Claim) {
        // A client that reconnects must not be kept out by its own dead socket.
        let is_returning = self.identity().is_some_and(|held| held.instance_id.is_some() && *held == wish.identity);
        let takes = claim == Claim::Takeover || (claim == Claim::IfFree && (self.holder.is_none() || is_returning));
        let before = self.holder;
        let Some(client) = self.clients.get_mut(&id) else { return };
        if !wish.wants_voice {
            self.holder.take_if(|holder| *holder == id);
        } else if takes {
            self.holder = Some(id);
        }
        let holder = wish.identity.clone();
        client.wish = Some(wish);
        if let Some(ousted) = before.filter(|before| *before != id && self.holder == Some(id)) {
            self.assign(ousted);
            self.effects.push_back(Effect::Tell(ousted, ServerEvent::Deactivated { holder }));
        }
        if self.holder != before {
            self.show_ownership_to_all();
        } else if claim != Claim::None {
            self.show_ownership(id);
        }
        self.assign(id);
        self.put_question(None);
    }

    /// Tells a voice session that has restarted all that the last one knew.
    pub fn brief(&mut self, id: ClientId) {
        self.effects.push_back(Effect::Tell(id, ServerEvent::PlaybackClear { reason: None }));
        self.show_ownership(id);
        self.assign(id);
        self.put_question(None);
    }

    fn wish(&self, id: ClientId) -> Option<&Wish> {
        self.clients.get(&id)?.wish.as_ref()
    }

    fn identity(&self) -> Option<&Holder> {
        self.wish(self.holder?).map(|wish| &wish.identity)
    }

    fn part(&self, id: ClientId) -> Part {
        match self.wish(id) {
            Some(wish) if self.holder == Some(id) => Part::Holder { microphone: wish.microphone },
            Some(wish) if wish.reads => Part::Reader,
            _ => Part::Observer,
        }
    }

    fn assign(&mut self, id: ClientId) {
        let sleep = self.wish(id).map(|wish| wish.sleep).unwrap_or_default();
        self.effects
            .extend([Input::SleepSupport(sleep), Input::Part(self.part(id))].map(|input| Effect::Input(id, input)));
    }

    fn show_ownership(&mut self, id: ClientId) {
        let state = match self.holder {
            None => Ownership::Available,
            Some(holder) if holder == id => Ownership::Active,
            Some(_) => Ownership::Busy,
        };
        self.effects.push_back(Effect::Tell(id, ServerEvent::Ownership { state, holder: self.identity().cloned() }));
    }

    fn show_ownership_to_all(&mut self) {
        self.clients.keys().copied().collect::<Vec<_>>().into_iter().for_each(|id| self.show_ownership(id));
    }

    /// Who is to hear news of a conversation: someone in it if possible, and aloud if possible.
    pub fn listener(&self, session: &SessionId) -> Option<ClientId> {
        let listeners = self.clients.iter().filter(|(id, _)| self.part(**id) != Part::Observer);
        listeners.max_by_key(|(id, client)| (client.session == *session, self.holder == Some(**id))).map(|(id, _)| *id)
    }

    /// Who is shown a conversation's tasks: its own clients, and whoever will hear of them.
    pub fn viewers(&self, session: &SessionId) -> Vec<ClientId> {
        let listener = self.listener(session);
        let viewers = self.clients.iter().filter(|(id, client)| client.session == *session || Some(**id) == listener);
        viewers.map(|(id, _)| *id).collect()
    }

    pub fn set_question(&mut self, first: Option<(SessionId, Question)>, settled: Option<Question>) {
        self.question = first;
        self.put_question(settled);
    }

    fn put_question(&mut self, settled: Option<Question>) {
        let session = self.question.as_ref().map(|(session, _)| session);
        let listener = session.and_then(|session| self.listener(session));
        let viewers = session.map(|session| self.viewers(session)).unwrap_or_default();
        for &id in self.clients.keys() {
            let first = self.question.as_ref().filter(|_| viewers.contains(&id)).map(|(_, question)| question.clone());
            let input = Input::Question { first, ask: listener == Some(id), settled: settled.clone() };
            self.effects.push_back(Effect::Input(id, input));
        }
    }
}
