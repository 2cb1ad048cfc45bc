// What @pixiv/three-vrm makes of some files, frame by frame. It reads a list of jobs, and writes their results.
const fs = require("node:fs");
const from = (file) => import(require("node:path").join(process.env.NODE_PATH, file));
globalThis.self = globalThis;
console.warn = () => {};

async function main() {
  const THREE = await from("three/build/three.module.js");
  const { GLTFLoader } = await from("three/examples/jsm/loaders/GLTFLoader.js");
  const vrm = await from("@pixiv/three-vrm/lib/three-vrm.module.js");
  const animation = await from("@pixiv/three-vrm-animation/lib/three-vrm-animation.module.js");
  const loader = new GLTFLoader()
    .register(() => ({ name: "blank", loadTexture: async () => new THREE.Texture() }))
    .register((parser) => new vrm.VRMLoaderPlugin(parser))
    .register((parser) => new animation.VRMAnimationLoaderPlugin(parser));

  function load(file) {
    if (!file.endsWith(".gltf")) return loader.parseAsync(new Uint8Array(fs.readFileSync(file)).buffer, "");
    const json = JSON.parse(fs.readFileSync(file));
    for (const node of json.nodes) delete node.mesh; // Their buffers are in other files.
    return loader.parseAsync(JSON.stringify(json), "");
  }

  // three-vrm measures a bone to where its child was before the bones above swung, so that lengths waver.
  function measureAtRest() {
    const linear = new THREE.Matrix3().setFromMatrix4(this.bone.matrixWorld);
    this._worldSpaceBoneLength = this.initialLocalChildPosition.clone().applyMatrix3(linear).length();
  }

  async function run({ file, clip, frames, steady }) {
    const gltf = await load(file);
    const { vrm: avatar, vrmSpringBoneManager: springs, vrmNodeConstraintManager: constraints } = gltf.userData;
    const nodes = await gltf.parser.getDependencies("node");
    const root = new THREE.Group().add(gltf.scene);
    if (avatar) vrm.VRMUtils.rotateVRM0(avatar);
    root.updateMatrixWorld(true);
    springs?.reset();
    if (steady) for (const joint of springs.joints) joint._calcWorldSpaceBoneLength = measureAtRest;
    const mixer = new THREE.AnimationMixer(gltf.scene);
    if (clip) {
      const [source] = (await load(clip)).userData.vrmAnimations;
      mixer.clipAction(animation.createVRMAnimationClip(source, avatar)).play();
    }
    return frames.map(({ dt, position, rotation, turns, expressions, target }) => {
      if (position) root.position.fromArray(position);
      if (rotation) root.quaternion.fromArray(rotation);
      for (const [index, turn] of Object.entries(turns ?? {})) nodes[index].quaternion.fromArray(turn);
      for (const [name, weight] of Object.entries(expressions ?? {})) avatar.expressionManager.setValue(name, weight);
      mixer.update(dt);
      root.updateMatrixWorld(true);
      if (target) avatar.lookAt.lookAt(new THREE.Vector3(...target));
      if (avatar) avatar.update(dt);
      else [constraints, springs].forEach((manager) => manager?.update(dt));
      root.updateMatrixWorld(true);
      const textures = {};
      root.traverse((node) => {
        const [material] = [node.material].flat();
        if (material?.map) textures[material.name] = [...material.map.offset, ...material.map.repeat];
      });
      return {
        matrices: nodes.map((node) => node.matrixWorld.toArray()),
        morphs: nodes.map((node) => [...((node.isGroup ? node.children[0] : node)?.morphTargetInfluences ?? [])]),
        textures,
      };
    });
  }

  const results = [];
  for (const job of JSON.parse(fs.readFileSync(0))) results.push(await run(job));
  process.stdout.write(JSON.stringify(results));
}

main();
