/// A digest that names an entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Key(pub(crate) [u8; 32]);

impl Key {
    pub fn of(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut hasher = blake3::Hasher::new();
        for part in parts {
            // The length keeps "ab", "c" apart from "a", "bc".
            hasher.update(&(part.as_ref().len() as u64).to_le_bytes()).update(part.as_ref());
        }
        Self(hasher.finalize().into())
    }

    pub fn of_stream(stream: impl std::io::Read) -> std::io::Result<Self> {
        Ok(Self(blake3::Hasher::new().update_reader(stream)?.finalize().into()))
    }

    /// A narrower key.
    #[must_use]
    pub fn with(self, part: impl AsRef<[u8]>) -> Self {
        Self::of([&self.0, part.as_ref()])
    }
}

impl AsRef<[u8]> for Key {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}
