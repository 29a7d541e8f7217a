apiVersion: v2
name: shop
description: A web shop with an optional cache
version: 1.0.0
appVersion: "1.27"
dependencies:
  - name: cache
    version: 1.x
    condition: cache.enabled
