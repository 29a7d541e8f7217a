/// Hears of downloads, from any thread. A source that is in the store reports nothing.
pub trait Progress: Send + Sync {
    /// `source` has no credentials. `received` is 0 until bytes come, and for git.
    fn update(&self, source: &str, received: u64, total: Option<u64>);

    /// The download has ended, well or not.
    fn finish(&self, source: &str);
}

/// Reports the start of a download at once, and its end when dropped.
pub(crate) struct Meter<'a> {
    listener: Option<&'a dyn Progress>,
    source: String,
}

impl<'a> Meter<'a> {
    pub(crate) fn start(listener: Option<&'a dyn Progress>, source: String) -> Self {
        let meter = Self { listener, source };
        meter.update(0, None);
        meter
    }

    pub(crate) fn update(&self, received: u64, total: Option<u64>) {
        if let Some(listener) = self.listener {
            listener.update(&self.source, received, total);
        }
    }
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        if let Some(listener) = self.listener {
            listener.finish(&self.source);
        }
    }
}
