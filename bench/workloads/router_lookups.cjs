// Register an API's routes, then look up requests.
const { createHash } = require("node:crypto");
const router = require("..")();

let state = Number(process.env.ALMA_SEED) % 65521;
const draw = () => (state = (state * 75 + 74) % 65537);
for (let index = 0; index < 300; index++) {
  router.on("GET", `/v1/kind${index}/:id`, () => index);
  router.on("GET", `/v1/kind${index}/:id/files/*`, () => -index);
}
const digest = createHash("sha1");
for (let count = 0; count < 100000; count++) {
  const found = router.find("GET", `/v1/kind${draw() % 300}/${draw()}${count % 2 ? "/files/a%20b" : "?page=2"}`);
  digest.update(found.handler() + found.params.id);
}
console.log(digest.digest("hex"));
