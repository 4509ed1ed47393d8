//! Spots a reply that says that something will be done. Realtime models sometimes say so and call no tool.

use crate::words::Words;

#[rustfmt::skip]
const INTENTS: &[&str] = &[
    "i'll", "i will", "let me", "i'm going to", "i am going to",
    "我来", "我去", "我会", "我这就", "我马上", "我现在就", "我帮你", "我帮您", "让我",
];
#[rustfmt::skip]
const DEEDS: &[&str] = &[
    "check", "look", "search", "find", "run", "fix", "build", "test", "create", "write", "update", "change", "add",
    "remove", "delete", "open", "install", "commit", "push", "deploy", "start", "cancel", "remind", "schedule", "set",
    "save", "remember", "handle", "investigate", "take care", "do that", "do it", "work on", "get on", "get right on",
    "查", "看看", "看一下", "搜", "找", "跑", "运行", "执行", "修", "改", "写", "创建", "删", "安装", "提交", "处理", "取消",
    "提醒", "记下", "记住", "安排",
];
const UNDERTAKINGS: &[&str] = &["i'm on it", "right away", "这就办", "马上办"];
/// An offer or a refusal is no promise.
#[rustfmt::skip]
const HEDGES: &[&str] = &[
    "not", "never", "can't", "if", "when", "whenever", "once", "let me know", "let you know",
    "不", "如果", "要是", "的话", "随时",
];

pub(super) fn promises_action(reply: &str) -> bool {
    let promises = |sentence: &str| {
        let words = Words::of(sentence);
        (words.has_any(UNDERTAKINGS) || (words.has_any(INTENTS) && words.has_any(DEEDS))) && !words.has_any(HEDGES)
    };
    // A promise is brief, and a reply that asks something is waiting for the user.
    reply.len() < 600
        && !reply.contains(['?', '？', '吗'])
        && reply.split(['.', '!', ':', '。', '！', '：']).any(promises)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_promise_counts() {
        for (reply, expected) in [
            ("Sure. I’ll check the tests.", true),
            ("I'm on it.", true),
            ("好的，我去查一下日志。", true),
            ("I'll run them. Which branch?", false),
            ("Let me explain: a test is a small program.", false),
            ("I'll fix it if you like.", false),
            ("Let me know what you find.", false),
            ("It is still running.", false),
            ("需要的话，我可以帮你查。", false),
        ] {
            assert_eq!(promises_action(reply), expected, "{reply}");
        }
    }
}
