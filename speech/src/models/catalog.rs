//! Which files the engines need, each pinned to exact bytes.

/// One file of a repository on the Hugging Face Hub.
#[derive(Clone, Copy, Debug)]
pub struct ModelFile<'a> {
    pub repository: &'a str,
    /// A commit.
    pub revision: &'a str,
    pub path: &'a str,
    pub bytes: u64,
    pub sha256: &'a str,
    /// The Hub names a small file by its Git object id, and a large one by its SHA-256.
    pub git_id: Option<&'a str>,
}

pub const EARS_AND_VOICE: [ModelFile; 5] = [ENCODER, DECODER, VOCABULARY, VOICE, VOICE_SETTINGS];

pub const ENCODER: ModelFile = ModelFile {
    repository: "onnx-community/moonshine-base-ONNX",
    revision: "b1e9b6aae3c3c7298f10c3798393fdf38e8fbbad",
    path: "onnx/encoder_model_quantized.onnx",
    bytes: 20_513_063,
    sha256: "1dd9ab0a7f987113d30affcba5a068d11c8f90fa0223caa3e491ade431ad9751",
    git_id: None,
};

pub const DECODER: ModelFile = ModelFile {
    path: "onnx/decoder_model_merged_quantized.onnx",
    bytes: 42_498_870,
    sha256: "cc9f3cd6698a369c6008b41aa60aa3fb3322e7f03c9bdf19d8e6b7200afca4f3",
    ..ENCODER
};

pub const VOCABULARY: ModelFile = ModelFile {
    path: "tokenizer.json",
    bytes: 3_761_754,
    sha256: "7b913404bdd039af4756783218af4440bc07fb7d6d8258d677e34f95b3ec416f",
    git_id: Some("3e2e6918436f479b267467608eccc4ade30c251c"),
    ..ENCODER
};

pub const VOICE: ModelFile = ModelFile {
    repository: "rhasspy/piper-voices",
    revision: "787e2bde51f316fdd6727dbe37b765f37c766413",
    path: "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    bytes: 63_531_379,
    sha256: "6f52a751e2349abe7a76735eb09dc1875298c77ea2342ffd2fef79ff81b87f22",
    git_id: None,
};

pub const VOICE_SETTINGS: ModelFile = ModelFile {
    path: "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx.json",
    bytes: 4_972,
    sha256: "141d612cc0a95ed7efc1ca936b845c2364967f2e9217c5dbfcf69fc4d6c65860",
    git_id: Some("73ecdec4f6ab17a437936652dfe3a925bb19e098"),
    ..VOICE
};

pub const CHAT_135M: ModelFile = ModelFile {
    repository: "HuggingFaceTB/SmolLM2-135M-Instruct",
    revision: "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    bytes: 269_060_552,
    sha256: "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
    ..CHAT_360M
};

pub const CHAT_360M: ModelFile = ModelFile {
    repository: "HuggingFaceTB/SmolLM2-360M-Instruct",
    revision: "a10cc1512eabd3dde888204e902eca88bddb4951",
    path: "model.safetensors",
    bytes: 723_674_912,
    sha256: "e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e",
    git_id: None,
};

pub const CHAT_1_7B: ModelFile = ModelFile {
    repository: "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    revision: "31b70e2e869a7173562077fd711b654946d38674",
    bytes: 3_422_777_952,
    sha256: "f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8",
    ..CHAT_360M
};

/// The same for every size.
pub const CHAT_VOCABULARY: ModelFile = ModelFile {
    path: "tokenizer.json",
    bytes: 2_104_556,
    sha256: "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c",
    git_id: Some("f922b1797f0c88e71addc8393787831f2477a4bd"),
    ..CHAT_360M
};
