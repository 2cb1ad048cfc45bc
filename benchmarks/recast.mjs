// Recast and Detour, compiled to WebAssembly. It answers one line of JSON with another.
import { createInterface } from "node:readline";
import { Crowd, init, NavMeshQuery } from "recast-navigation";
import { generateTiledNavMesh } from "recast-navigation/generators";

const DT = 1 / 60;
// Our cells and our agent. Its heights are rounded, and ours are not.
const SETTINGS = { cs: 0.1, ch: 0.05, tileSize: 48, walkableRadius: 3, walkableHeight: 36, walkableClimb: 6, walkableSlopeAngle: 46 };
const AGENT = { radius: 0.3, height: 1.8, maxSpeed: 3, maxAcceleration: 20, collisionQueryRange: 1.6 };
let corners, indices, mesh, crowd, agents;

const point = ([x, y, z]) => ({ x, y, z });

function seconds(action) {
  const start = performance.now();
  action();
  return (performance.now() - start) / 1000;
}

const requests = {
  level(numbers) {
    corners = Float32Array.from(numbers);
    indices = Uint32Array.from({ length: numbers.length / 3 }, (_, index) => index);
    return indices.length / 3;
  },
  bake() {
    mesh?.destroy();
    return [seconds(() => (mesh = generateTiledNavMesh(corners, indices, SETTINGS).navMesh))];
  },
  paths(pairs) {
    const query = new NavMeshQuery(mesh, { maxNodes: 8192 });
    const found = [];
    const times = pairs.map(([a, b]) => seconds(() => found.push(query.computePath(point(a), point(b)).path)));
    query.destroy();
    return [times, found.map((path) => path.map(({ x, y, z }) => [x, y, z]))];
  },
  crowd(starts, goals) {
    crowd = new Crowd(mesh, { maxAgents: starts.length, maxAgentRadius: AGENT.radius });
    agents = starts.map((start) => crowd.addAgent(point(start), AGENT));
    return agents.filter((agent, index) => agent.requestMoveTarget(point(goals[index]))).length;
  },
  frames: (count) => Array.from({ length: count }, () => seconds(() => crowd.update(DT))),
  places: () => agents.map((agent) => Object.values(agent.position())),
};

await init();
for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...values] = JSON.parse(line);
  console.log(JSON.stringify(requests[name](...values)));
}
