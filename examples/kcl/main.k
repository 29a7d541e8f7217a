schema App:
    name: str
    image: str
    replicas: int

    check:
        1 <= replicas <= 10, "an app has between one and ten replicas"

_app = App {
    name = "shop"
    image = "example.com/shop:" + option("tag", type="str", default="1.0.0", help="The image's tag")
    replicas = option("replicas", type="int", default=2, help="How many pods to run")
}
_labels = {"app.kubernetes.io/name" = _app.name}

items = [
    {
        apiVersion = "apps/v1"
        kind = "Deployment"
        metadata.name = _app.name
        spec = {
            replicas = _app.replicas
            selector.matchLabels = _labels
            template.metadata.labels = _labels
            template.spec.containers = [{name = _app.name, image = _app.image}]
        }
    }
    {
        apiVersion = "v1"
        kind = "Service"
        metadata.name = _app.name
        spec = {selector = _labels, ports = [{port = 80, targetPort = 8080}]}
    }
]
