// Every id, in a dispatch with a base, and the length of a buffer.
layout(binding = 1) buffer Found { uvec4 found[]; };

void main() {
    found[3 * number] = uvec4(gl_GlobalInvocationID, gl_LocalInvocationIndex);
    found[3 * number + 1] = uvec4(gl_LocalInvocationID, given.length());
    found[3 * number + 2] = uvec4(gl_WorkGroupID, gl_NumWorkGroups.y);
}
