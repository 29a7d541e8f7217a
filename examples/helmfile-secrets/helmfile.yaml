releases:
  - name: database
    chart: ./chart
    secrets: [secrets.yaml] # made by make-secrets.sh
