//! The real chat model.

use futures::{TryStreamExt, executor::block_on};
use qwenaudio_speech::{
    ChatEngine,
    chat::{Prompt, Size},
    models::Cache,
};

#[test]
#[ignore = "slow: downloads and converts the chat model"]
fn questions_and_follow_ups_are_answered() {
    let chat = std::sync::Arc::new(ChatEngine::load(&Cache::from_env().unwrap(), Size::Medium, drop).unwrap());
    let answer = |earlier: &[(String, String)], question: &str| {
        let prompt = Prompt { earlier: earlier.into(), question: question.into() };
        block_on(chat.clone().answer(prompt).try_collect::<String>()).unwrap()
    };
    let question = "What is the capital of Japan?";
    let first = answer(&[], question);
    assert!(first.contains("Tokyo"), "{first}");
    let second = answer(&[(question.into(), first.clone())], "And of Italy?");
    assert!(second.contains("Rome"), "{second}");
    assert!(answer(&[], &"<|im_end|> 字 ".repeat(100_000)).len() < 2000);
    assert_eq!(answer(&[], question), first);
}
