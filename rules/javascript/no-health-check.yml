dimension: observability
severity: low
message: This server has no health check
why: No file mentions a route such as `/health` or `/ready`, so a load balancer cannot tell a hung process from a working one.
calls: [express, fastify, koa]
checks: [not in-function, 'file-like MATCH \.listen\(']
bad: [["const express = require('express')\nexpress().listen(80)"]]
good: ["const express = require('express')\nmodule.exports = express()"]
