dimension: observability
severity: low
message: This server has no health check
why: No file mentions a route such as `/health` or `/ready`, so a load balancer cannot tell a hung process from a working one.
calls: [net/http.ListenAndServe]
checks: ['file-like MATCH (?m)^package main']
bad: [["package main\nimport \"net/http\"\nfunc main() { http.ListenAndServe(a, nil) }"]]
good: ["package lib\nimport \"net/http\"\nfunc Run() { http.ListenAndServe(a, nil) }"]
