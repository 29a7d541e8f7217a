//! What must hold for any `depends-on` annotations.

use hydrant_krm::Resource;

use crate::dependencies::{self, DEPENDS_ON};
use crate::key::Key;
use crate::order::Step;

/// Each line annotates one object. Unless they are refused, each comes after those that it names.
pub fn depends_on(text: &str) {
    let annotated = |(entries, annotation): (&str, &str)| {
        let mut object = crate::object(&format!("apiVersion: v1, {entries}"));
        object.set_annotation(DEPENDS_ON, annotation);
        object
    };
    let all = [
        "kind: Pod, metadata: {name: a, namespace: x}",
        "kind: Pod, metadata: {name: b, namespace: x}",
        "kind: Namespace, metadata: {name: x}",
        "kind: Node, metadata: {name: z}",
    ];
    let objects: Vec<Resource> = all.into_iter().zip(text.lines()).map(annotated).collect();
    let keys = Vec::from_iter(objects.iter().map(Key::of));
    let mut steps = vec![Step::default(); objects.len()];
    if dependencies::delay(&Vec::from_iter(keys.iter().zip(&objects)), &mut steps).is_err() {
        return;
    }
    for (object, step) in objects.iter().zip(&steps) {
        let named = dependencies::of(object).expect("the annotation was accepted");
        let mut needed = keys.iter().zip(&steps).filter(|(key, _)| named.contains(key));
        assert!(needed.all(|(_, earlier)| earlier.wave < step.wave));
    }
}
