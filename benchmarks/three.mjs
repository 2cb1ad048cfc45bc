// three.js's crowd for peers.py. Each line in is a call, and each line out is its result.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { AnimationMixer, Scene, Texture } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { clone } from "three/addons/utils/SkeletonUtils.js";

const file = new Uint8Array(readFileSync(process.argv[2]));
// Node cannot decode images, and nothing is drawn.
const loader = new GLTFLoader().register(() => ({ name: "blank", loadTexture: async () => new Texture() }));
const model = await loader.parseAsync(file.buffer, "");
const clips = JSON.parse(process.argv[3]).map(
  (key) => model.animations[key] ?? model.animations.find((clip) => clip.name === key),
);
const scene = new Scene();
const characters = [];

const calls = {
  spawn(position, phase) {
    const root = clone(model.scene);
    root.position.set(...position);
    scene.add(root);
    const mixer = new AnimationMixer(root);
    for (const clip of clips) {
      mixer.clipAction(clip).setEffectiveWeight(1 / clips.length).play().time = phase * clip.duration;
    }
    // Its meshes have one skin, so one skeleton's matrices serve them all, as ours do.
    characters.push({ mixer, skeleton: root.getObjectByProperty("isSkinnedMesh", true).skeleton });
    return null;
  },
  frames: (count) =>
    Array.from({ length: count }, () => {
      const start = performance.now();
      for (const { mixer } of characters) mixer.update(1 / 60);
      scene.updateMatrixWorld();
      for (const { skeleton } of characters) skeleton.update();
      return (performance.now() - start) / 1000;
    }),
  // With no translations, which would tell characters apart even in unison.
  poses: () => characters.map(({ skeleton }) => Array.from(skeleton.boneMatrices).filter((_, at) => at % 16 < 12)),
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...given] = JSON.parse(line);
  console.log(JSON.stringify(calls[name](...given)));
}
