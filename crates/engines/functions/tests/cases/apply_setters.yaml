name: the new text decides the type, unless the field is quoted
image: apply-setters:v0.2
data: {count: "3", blank: ""}
items:
- plain: x # kpt-set: ${count}
  quoted: "1" # kpt-set: ${count}
  emptied: 1 # kpt-set: ${blank}
  other: 1 # kpt-set: ${other}
expected: [{plain: 3, quoted: "3", emptied: "", other: 1}]
---
name: lists
image: apply-setters:v0.2
data: {zones: "[b, c]", blank: ""}
items:
- block: # kpt-set: ${zones}
  - a
  flow: [a] # kpt-set: ${blank}
expected: [{block: [b, c], flow: []}]
---
name: a list needs an array
image: apply-setters:v0.2
data: {zones: b}
items:
- flow: [a] # kpt-set: ${zones}
error: must be an array
