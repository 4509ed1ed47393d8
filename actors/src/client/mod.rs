//! One client, whatever carries its events. It is no actor: it lives with the socket, and outlives restarts.

mod events;
mod presence;
mod sink;

use std::{pin::pin, sync::atomic::Ordering::Relaxed};

use futures::{Stream, StreamExt};
use qwenaudio_protocol::{
    Millis,
    ids::{OwnerId, SessionId},
    input::{InputError, Message},
    wire::{ClientEvent, ServerEvent},
};
pub use sink::{Outgoing, Sink, channel};

use self::{
    events::Events,
    presence::{Presence, claim},
};
use crate::{
    Gateway,
    owner::{self, Arrival, Claim, Seat},
    supervision::Addr,
    voice::{self, Input, Playback},
};

/// About five seconds of speech.
const MAX_AUDIO_BYTES: usize = 256 << 10;

struct Seated {
    owner: Addr<owner::Msg>,
    seat: Seat,
}

impl Drop for Seated {
    fn drop(&mut self) {
        self.owner.send(owner::Msg::Leave(self.seat.voice.id()));
    }
}

struct Client<'a> {
    gateway: &'a Gateway,
    sink: &'a Sink,
    presence: Presence,
    events: Events,
}

impl Gateway {
    /// Serves one client until its events end. If it cannot be served, it is told why and this ends early.
    pub async fn serve(
        &self,
        owner: OwnerId,
        session: SessionId,
        events: impl Stream<Item = ClientEvent>,
        sink: &Sink,
    ) {
        let mut events = pin!(events);
        let mut client = Client { gateway: self, sink, presence: Presence::default(), events: Events::default() };
        let arrival = Arrival { session, sink: sink.clone(), is_asleep: Default::default() };
        let mut returning = None;
        loop {
            let mut seated = match client.sit(&owner, arrival.clone()).await {
                Ok(seated) => seated,
                Err(why) => return sink.error(why),
            };
            if let Some(claim) = returning {
                sink.send(ServerEvent::PlaybackClear { reason: None });
                client.present(&seated, claim).await;
            }
            loop {
                tokio::select! {
                    biased;
                    lost = &mut seated.seat.lost => match lost {
                        Ok(why) => return sink.error(why),
                        Err(_) => break,
                    },
                    event = events.next() => match event {
                        Some(event) => client.handle(event, &seated).await,
                        None => return,
                    },
                }
            }
            returning = Some(if seated.seat.holds_voice.load(Relaxed) { Claim::IfFree } else { Claim::None });
        }
    }
}

impl Client<'_> {
    async fn sit(&self, owner: &OwnerId, arrival: Arrival) -> Result<Seated, String> {
        let owner = self.gateway.owner(owner).await.map_err(|error| error.to_string())?;
        let seat = owner.ask(move |reply| owner::Msg::Join(arrival.clone(), reply)).await;
        let seat = seat.map_err(|gone| gone.to_string())?.ok_or("Too many clients are connected. Close one first.")?;
        Ok(Seated { owner, seat })
    }

    async fn handle(&mut self, event: ClientEvent, seated: &Seated) {
        let wish = &mut self.presence.wish;
        let input = match event {
            ClientEvent::Audio { audio } if audio.byte_len() > MAX_AUDIO_BYTES => {
                return self.sink.error("An audio frame may hold 256 KiB. Send 20 to 100 ms at a time.");
            }
            ClientEvent::Audio { audio } => Input::Microphone(audio),
            ClientEvent::Interrupt => Input::Interrupt,
            ClientEvent::Sleep => Input::Sleep,
            ClientEvent::Wake => Input::Wake,
            ClientEvent::ActionResult(result) => Input::ActionDone(result),
            ClientEvent::SuspendAck => return,
            ClientEvent::Publish(event) => {
                let (result, input) = self.events.take(event);
                self.sink.send(ServerEvent::PublishResult(result));
                let Some(input) = input else { return };
                input
            }
            ClientEvent::PlaybackStarted { response_id } => Input::Playback(response_id, Playback::Started),
            ClientEvent::PlaybackEnded { response_id } => Input::Playback(response_id, Playback::Ended),
            ClientEvent::PlaybackCancelled { response_id, played_ms } => {
                Input::Playback(response_id, Playback::Cancelled { played_ms: played_ms.map(|ms| ms as Millis) })
            }
            ClientEvent::Message { parts, text } => {
                let message = Message::new(parts.unwrap_or_default(), text);
                return self.enter(seated, message.map(|Message { text, files }| (Some(text), files))).await;
            }
            ClientEvent::Stage { parts } => {
                let files = if parts.is_empty() { Ok(Message::default()) } else { Message::new(parts, None) };
                return self.enter(seated, files.map(|message| (None, message.files))).await;
            }
            ClientEvent::Connect(hello) => {
                let ours = self.gateway.provider().key;
                if hello.provider.as_ref().is_some_and(|provider| *provider != ours) {
                    return self
                        .sink
                        .error(format!("This gateway's voice provider is {ours}. Ask for that one, or for none."));
                }
                if hello.wake_word_only == Some(true) {
                    seated.seat.voice.send(voice::Msg::Input(Input::Sleep));
                }
                let complaint;
                (self.presence, complaint) = Presence::from_hello(&hello);
                complaint.into_iter().for_each(|complaint| self.sink.error(complaint));
                return self.present(seated, claim(hello.takeover == Some(true))).await;
            }
            ClientEvent::Mute => {
                wish.wants_voice = false;
                return self.present(seated, Claim::IfFree).await;
            }
            ClientEvent::Unmute { takeover } | ClientEvent::InputUnmute { takeover } => {
                (wish.wants_voice, wish.microphone) = (true, true);
                return self.present(seated, claim(takeover)).await;
            }
            ClientEvent::InputMute => {
                wish.microphone = false;
                return self.present(seated, Claim::None).await;
            }
        };
        seated.seat.voice.room().await;
        seated.seat.voice.send(voice::Msg::Input(input));
    }

    /// Waits for the owner, so that the client's next event finds its voice session already told.
    async fn present(&self, Seated { owner, seat }: &Seated, claim: Claim) {
        let Presence { wish, locale } = self.presence.clone();
        let _ =
            owner.request(|reply| owner::Msg::Present { client: seat.voice.id(), wish, claim, locale, reply }).await;
    }

    async fn enter(&self, Seated { owner, seat }: &Seated, entry: Result<Entry, InputError>) {
        let (text, files) = match entry {
            Ok(entry) => entry,
            Err(error) => return self.sink.error(error),
        };
        seat.voice.room().await;
        if let Err(gone) =
            owner.request(|reply| owner::Msg::Enter { client: seat.voice.id(), text, files, reply }).await
        {
            self.sink.error(gone);
        }
    }
}

type Entry = (Option<String>, Vec<qwenaudio_protocol::input::Attachment>);
