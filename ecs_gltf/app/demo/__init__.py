"""`ecs-gltf demo`: mannequins walk about a playground and fall. It uses only the public interface."""
