apiVersion: fn.kpt.dev/v1alpha1
kind: StarlarkRun
metadata:
  name: require-limits
  annotations:
    config.kubernetes.io/local-config: "true"
source: |
  def check(items):
      for item in items:
          if item["kind"] != "Deployment":
              continue
          for container in item["spec"]["template"]["spec"]["containers"]:
              if "limits" not in container.get("resources", {}):
                  fail("container %s has no limits" % container["name"])

  check(ctx.resource_list["items"])
