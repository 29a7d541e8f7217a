//! Server reflection, so that `grpcurl` needs no `.proto` file, and builders of descriptors.

use prost::Message;
use prost_types::field_descriptor_proto::{Label, Type};
use prost_types::{
    DescriptorProto, FieldDescriptorProto, FileDescriptorProto, MethodDescriptorProto,
    ServiceDescriptorProto,
};

use super::{Call, Code, Status};

pub(crate) const V1: &str = "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo";
pub(crate) const V1_ALPHA: &str = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo";

#[derive(Message)]
struct Question {
    #[prost(string, optional, tag = 3)]
    file_name: Option<String>,
    #[prost(string, optional, tag = 4)]
    symbol: Option<String>,
    #[prost(string, optional, tag = 7)]
    list_services: Option<String>,
}

#[derive(Message)]
struct Answer {
    #[prost(message, optional, tag = 4)]
    files: Option<Files>,
    #[prost(message, optional, tag = 6)]
    services: Option<Services>,
    #[prost(message, optional, tag = 7)]
    failure: Option<Failure>,
}

#[derive(Message)]
struct Files {
    #[prost(message, repeated, tag = 1)]
    files: Vec<FileDescriptorProto>,
}

#[derive(Message)]
struct Services {
    #[prost(message, repeated, tag = 1)]
    services: Vec<Service>,
}

#[derive(Message)]
struct Service {
    #[prost(string, tag = 1)]
    name: String,
}

#[derive(Message)]
struct Failure {
    #[prost(int32, tag = 1)]
    code: i32,
    #[prost(string, tag = 2)]
    message: String,
}

pub(crate) async fn serve(call: &mut Call, files: &[FileDescriptorProto]) -> Result<(), Status> {
    while let Some(question) = call.incoming.next().await? {
        call.outgoing.send(&answer(&question, files));
    }
    Ok(())
}

fn answer(question: &Question, files: &[FileDescriptorProto]) -> Answer {
    if question.list_services.is_some() {
        let services = files.iter().flat_map(|file| {
            let names = file.service.iter().map(|service| service.name());
            names.map(|name| Service { name: format!("{}.{name}", file.package()) })
        });
        let services = Services { services: services.collect() };
        return Answer { services: Some(services), ..Answer::default() };
    }
    // Each file is a whole package.
    let is_asked_for = |file: &&FileDescriptorProto| match &question.symbol {
        Some(symbol) => symbol.starts_with(&format!("{}.", file.package())),
        None => question.file_name == file.name,
    };
    match files.iter().find(is_asked_for) {
        Some(file) => {
            Answer { files: Some(Files { files: vec![file.clone()] }), ..Answer::default() }
        }
        None => {
            let failure = Failure { code: Code::NotFound as i32, message: "not found".into() };
            Answer { failure: Some(failure), ..Answer::default() }
        }
    }
}

pub(crate) fn file(
    package: &str,
    service: &str,
    method: Vec<MethodDescriptorProto>,
    message_type: Vec<DescriptorProto>,
) -> FileDescriptorProto {
    FileDescriptorProto {
        name: Some(format!("{package}.proto")),
        package: Some(package.into()),
        syntax: Some("proto3".into()),
        service: vec![ServiceDescriptorProto { name: Some(service.into()), method, options: None }],
        message_type,
        ..Default::default()
    }
}

#[derive(PartialEq)]
pub(crate) enum Streams {
    Neither,
    Client,
}

pub(crate) fn method(
    name: &str,
    streams: Streams,
    takes: &str,
    gives: &str,
) -> MethodDescriptorProto {
    MethodDescriptorProto {
        name: Some(name.into()),
        input_type: Some(takes.into()),
        output_type: Some(gives.into()),
        client_streaming: Some(streams == Streams::Client),
        ..Default::default()
    }
}

/// Numbers the fields from 1.
pub(crate) fn message(
    name: &str,
    fields: impl IntoIterator<Item = FieldDescriptorProto>,
) -> DescriptorProto {
    let numbered = fields.into_iter().zip(1..);
    let field =
        numbered.map(|(field, number)| FieldDescriptorProto { number: Some(number), ..field });
    DescriptorProto { name: Some(name.into()), field: field.collect(), ..Default::default() }
}

pub(crate) fn field(name: &str, kind: Type) -> FieldDescriptorProto {
    FieldDescriptorProto {
        name: Some(name.into()),
        r#type: Some(kind.into()),
        label: Some(Label::Optional.into()),
        ..Default::default()
    }
}

pub(crate) fn nested(name: &str, message: &str) -> FieldDescriptorProto {
    FieldDescriptorProto { type_name: Some(message.into()), ..field(name, Type::Message) }
}

pub(crate) fn repeated(field: FieldDescriptorProto) -> FieldDescriptorProto {
    FieldDescriptorProto { label: Some(Label::Repeated.into()), ..field }
}
