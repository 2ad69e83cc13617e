dimension: observability
severity: low
message: This server has no health check
why: No file mentions a route such as `/health` or `/ready`, so a load balancer cannot tell a hung process from a working one.
calls: [flask.Flask, fastapi.FastAPI]
checks: [not in-function]
bad: [["from flask import Flask\napp = Flask(__name__)"]]
good: ["app = Flask.Other()"]
