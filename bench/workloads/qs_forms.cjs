// Parse and write the query strings of a search form.
const { createHash } = require("node:crypto");
const qs = require("..");

let state = Number(process.env.ALMA_SEED) % 65521;
const draw = () => (state = (state * 75 + 74) % 65537);
const digest = createHash("sha1");
for (let count = 0; count < 12000; count++) {
  const query = `q=word+${draw()}&filter[price][max]=${draw()}&tags[]=a${draw()}&tags[]=b&page=${draw() % 50}`;
  digest.update(qs.stringify(qs.parse(query)));
}
console.log(digest.digest("hex"));
