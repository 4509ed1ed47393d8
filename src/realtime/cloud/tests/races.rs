//! Our requests against the user's speech, with frames held up in both directions.

use std::collections::VecDeque;

use proptest::prelude::*;
use qwenaudio_protocol::realtime::{Event, Purpose};
use serde_json::Value;

use super::{
    mock::Mock,
    script::{Player, Step},
    *,
};

#[derive(Clone, Copy, Debug)]
enum Move {
    Announce,
    Tell,
    Cancel,
    SpeechStarts,
    SpeechStops,
    AnswerSpeech,
    Generate,
    DeliverUp,
    DeliverDown,
}

struct World<'a> {
    player: Player<'a>,
    mock: Mock,
    upstream: VecDeque<Value>,
    is_ready: bool,
    is_asking: bool,
    is_replying: bool,
}

impl World<'_> {
    fn make(&mut self, next: Move) {
        match next {
            Move::Announce if self.is_ready && !self.is_asking => {
                self.is_asking = true;
                self.step(Step::Gateway(Command::Respond(Purpose::Announce(vec![result("Done.")]))));
            }
            Move::Tell if self.is_ready => self.step(Step::Gateway(typed("Hello"))),
            Move::Cancel if self.is_ready => self.step(Step::Gateway(Command::Cancel)),
            Move::Announce | Move::Tell | Move::Cancel => {}
            Move::SpeechStarts => self.mock.speech_starts(),
            Move::SpeechStops => self.mock.speech_stops(),
            Move::AnswerSpeech => self.mock.answer_speech(),
            Move::Generate => self.mock.generate(),
            Move::DeliverUp => self.upstream.pop_front().into_iter().for_each(|frame| self.mock.handle(&frame)),
            Move::DeliverDown => self.mock.outbox.pop_front().into_iter().for_each(|f| self.step(Step::Provider(f))),
        }
    }

    fn step(&mut self, step: Step) {
        let (effects, outcome) = self.player.play(step);
        assert_eq!(outcome, Ok(()));
        self.upstream.extend(effects.frames.iter().map(|frame| serde_json::from_str::<Value>(frame).unwrap()));
        for event in effects.events {
            if let Event::ResponseStarted { requested: true, .. } | Event::Refused(_) = event {
                assert!(std::mem::take(&mut self.is_asking), "a request was answered twice");
            }
            match event {
                Event::Ready => self.is_ready = true,
                Event::ResponseStarted { response, requested } => {
                    assert!(!requested || self.mock.requested.contains(response.as_str()), "its own taken for ours");
                    assert!(!std::mem::replace(&mut self.is_replying, true), "two responses at once");
                }
                Event::ResponseDone { .. } => assert!(std::mem::take(&mut self.is_replying)),
                Event::Error(message) => panic!("a race was shown to the user: {message}"),
                _ => {}
            }
        }
    }

    fn settle(&mut self) {
        while !self.upstream.is_empty() || !self.mock.outbox.is_empty() {
            [Move::DeliverUp, Move::DeliverDown, Move::Generate].into_iter().for_each(|next| self.make(next));
        }
    }
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    use Move::*;
    let acts =
        prop::sample::select(&[Announce, Announce, Tell, Cancel, SpeechStarts, SpeechStops, AnswerSpeech, Generate]);
    prop::collection::vec(prop_oneof![3 => acts, 1 => Just(DeliverUp), 3 => Just(DeliverDown)], 0..120)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn each_request_is_answered_once_and_never_by_the_providers_own_response(
        vendor in prop::sample::select(ALL),
        moves in moves(),
    ) {
        let service = vendor.service();
        let mut world = World {
            player: Player::opening(&service),
            mock: Mock::new(vendor, 1),
            upstream: VecDeque::new(),
            is_ready: false,
            is_asking: false,
            is_replying: false,
        };
        world.settle();
        for next in moves.into_iter().chain([Move::Generate]) {
            world.make(next);
        }
        world.settle();
        prop_assert!(!world.is_asking && !world.is_replying);
        prop_assert_eq!(world.player.session.deadline(), None);
    }
}
