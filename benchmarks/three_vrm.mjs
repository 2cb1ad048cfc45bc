// three-vrm's crowd for characters.py. Each line in is a call, and each line out is its result.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { VRMLoaderPlugin, VRMUtils } from "@pixiv/three-vrm";
import { AnimationClip, AnimationMixer, QuaternionKeyframeTrack, Scene, Texture, VectorKeyframeTrack } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

globalThis.self = globalThis;
console.warn = () => {};
// Node cannot decode images, and nothing is drawn.
const loader = new GLTFLoader()
  .register(() => ({ name: "blank", loadTexture: async () => new Texture() }))
  .register((parser) => new VRMLoaderPlugin(parser, { autoUpdateHumanBones: false }));
const scene = new Scene();
const characters = [];
let channels = [];

const calls = {
  clip(given) {
    channels = given;
    return null;
  },
  // An avatar cannot be cloned, so each is loaded.
  async spawn(position, phase) {
    const gltf = await loader.parseAsync(new Uint8Array(readFileSync(process.argv[2])).buffer, "");
    const nodes = await gltf.parser.getDependencies("node");
    const { vrm } = gltf.userData;
    VRMUtils.combineSkeletons(gltf.scene); // as its examples do, for speed
    vrm.humanoid.normalizedHumanBonesRoot.removeFromParent(); // The clip is for the real bones.
    gltf.scene.position.set(...position);
    scene.add(gltf.scene);
    const tracks = channels.map(([node, target, times, values]) =>
      target === "rotation"
        ? new QuaternionKeyframeTrack(`${nodes[node].uuid}.quaternion`, times, values)
        : new VectorKeyframeTrack(`${nodes[node].uuid}.position`, times, values),
    );
    const clip = new AnimationClip("walk", -1, tracks);
    const mixer = new AnimationMixer(gltf.scene);
    mixer.clipAction(clip).play().time = phase * clip.duration;
    const skeletons = new Set(gltf.scene.getObjectsByProperty("isSkinnedMesh", true).map((mesh) => mesh.skeleton));
    characters.push({ vrm, mixer, skeletons });
    return null;
  },
  frames: (count) =>
    Array.from({ length: count }, () => {
      const start = performance.now();
      for (const { vrm, mixer } of characters) {
        mixer.update(1 / 60);
        vrm.update(1 / 60);
      }
      scene.updateMatrixWorld();
      for (const { skeletons } of characters) for (const skeleton of skeletons) skeleton.update();
      return (performance.now() - start) / 1000;
    }),
  poses: () => characters.map(({ vrm }) => [...vrm.springBoneManager.joints].flatMap(({ bone }) => bone.quaternion.toArray())),
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...given] = JSON.parse(line);
  console.log(JSON.stringify(await calls[name](...given)));
}
