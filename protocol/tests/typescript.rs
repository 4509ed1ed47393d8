//! Keeps `web/src/wire.ts` equal to the wire types. `UPDATE_WIRE_TYPES=1` rewrites it.

use std::{any::TypeId, collections::BTreeMap, env, fs, path::Path};

use qwenaudio_protocol::{
    audio::OUTPUT_SAMPLE_RATE,
    debug::{ActorTree, TurnTiming},
    health::GatewayHealth,
    input::{MAX_FILE_BYTES, MAX_MESSAGE_BYTES, MAX_PARTS, MAX_TEXT_CHARS},
    memory::Draft,
    notes::NotesOutput,
    question::InputAnswer,
    wire::{ClientEvent, HistoryMessage, NewReminder, PermissionAnswer, ServerEvent},
};
use ts_rs::{TS, TypeVisitor};

const COMMAND: &str = "UPDATE_WIRE_TYPES=1 cargo test -p qwenaudio-protocol --test typescript";

/// The declarations of the visited types and of all that they refer to, by name.
#[derive(Default)]
struct Declarations {
    seen: Vec<TypeId>,
    by_name: BTreeMap<String, String>,
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        // Primitives and containers have no path, and need no declaration.
        if T::output_path().is_none() || self.seen.contains(&TypeId::of::<T>()) {
            return;
        }
        self.seen.push(TypeId::of::<T>());
        // ts-rs calls a u64 a bigint, but `JSON.parse` makes it a number.
        let declaration = T::decl().replace("bigint", "number");
        self.by_name.insert(T::ident(), format!("{}export {declaration}\n", T::docs().unwrap_or_default()));
        T::visit_dependencies(self);
    }
}

fn module() -> String {
    let mut types = Declarations::default();
    types.visit::<ClientEvent>();
    types.visit::<ServerEvent>();
    types.visit::<HistoryMessage>();
    types.visit::<PermissionAnswer>();
    types.visit::<InputAnswer>();
    types.visit::<GatewayHealth>();
    types.visit::<ActorTree>();
    types.visit::<TurnTiming>();
    types.visit::<NewReminder>();
    types.visit::<NotesOutput>();
    types.visit::<Draft>();
    let constants = [
        ("OUTPUT_SAMPLE_RATE", OUTPUT_SAMPLE_RATE as usize),
        ("MAX_PARTS", MAX_PARTS),
        ("MAX_TEXT_CHARS", MAX_TEXT_CHARS),
        ("MAX_FILE_BYTES", MAX_FILE_BYTES),
        ("MAX_MESSAGE_BYTES", MAX_MESSAGE_BYTES),
    ];
    let mut sections = vec![
        format!("// Generated from the protocol crate by:\n// {COMMAND}\n"),
        constants.map(|(name, value)| format!("export const {name} = {value};\n")).concat(),
    ];
    sections.extend(types.by_name.into_values());
    sections.join("\n").lines().map(|line| format!("{}\n", line.trim_end())).collect()
}

#[test]
fn the_web_page_has_the_current_wire_types() -> std::io::Result<()> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../web/src/wire.ts");
    if env::var_os("UPDATE_WIRE_TYPES").is_some() {
        fs::write(&path, module())?;
    }
    assert!(fs::read_to_string(&path)? == module(), "web/src/wire.ts is out of date. Run: {COMMAND}");
    Ok(())
}
