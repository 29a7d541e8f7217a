//! `grpc.health.v1.Health`.

use prost::Message;
use prost_types::FileDescriptorProto;
use prost_types::field_descriptor_proto::Type;

use super::reflection::{Streams, field, file, message, method};
use super::{Call, Code, Status};

pub(crate) const CHECK: &str = "/grpc.health.v1.Health/Check";
pub(crate) const SERVING: i32 = 1;

#[derive(Message)]
pub(crate) struct HealthCheckRequest {
    #[prost(string, tag = 1)]
    service: String,
}

#[derive(Message)]
pub(crate) struct HealthCheckResponse {
    #[prost(int32, tag = 1)]
    pub(crate) status: i32,
}

/// A server that is draining has no socket, so whoever can ask is served.
pub(crate) async fn check(call: &mut Call, services: &[&str]) -> Result<(), Status> {
    let HealthCheckRequest { service } = call.incoming.next().await?.unwrap_or_default();
    if !service.is_empty() && !services.contains(&service.as_str()) {
        return Err(Status::new(Code::NotFound, format!("there is no service {service:?}")));
    }
    call.outgoing.send(&HealthCheckResponse { status: SERVING });
    Ok(())
}

pub(crate) fn descriptor() -> FileDescriptorProto {
    use prost_types::{EnumDescriptorProto, EnumValueDescriptorProto};

    let values =
        ["UNKNOWN", "SERVING", "NOT_SERVING"].into_iter().zip(0..).map(|(name, number)| {
            EnumValueDescriptorProto {
                name: Some(name.into()),
                number: Some(number),
                options: None,
            }
        });
    let mut status = field("status", Type::Enum);
    status.type_name = Some("ServingStatus".into());
    let mut response = message("HealthCheckResponse", [status]);
    response.enum_type.push(EnumDescriptorProto {
        name: Some("ServingStatus".into()),
        value: values.collect(),
        ..Default::default()
    });
    let request = message("HealthCheckRequest", [field("service", Type::String)]);
    let check = method("Check", Streams::Neither, "HealthCheckRequest", "HealthCheckResponse");
    file("grpc.health.v1", "Health", vec![check], vec![request, response])
}
