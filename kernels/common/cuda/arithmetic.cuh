// Complex arithmetic on the device.
#pragma once

#include "device/cuda/launch.cuh"

namespace fringe::gpu {

template <class Real>
__device__ __forceinline__ Pair<Real> conjugate(Pair<Real> a) {
  return {a.re, -a.im};
}

template <class To, class From>
__device__ __forceinline__ Pair<To> convert(Pair<From> a) {
  return {static_cast<To>(a.re), static_cast<To>(a.im)};
}

// sum + a · b, in four multiply-adds.
template <class Real>
__device__ __forceinline__ Pair<Real> plus_product(Pair<Real> sum, Pair<Real> a, Pair<Real> b) {
  return {sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re};
}

template <class Real>
__device__ __forceinline__ void add_atomically(Pair<Real>* cell, Pair<Real> term) {
  atomicAdd(&cell->re, term.re);
  atomicAdd(&cell->im, term.im);
}

// Every lane gets the sum. Even lanes carry the real part and odd lanes the imaginary one, which
// takes six shuffles instead of ten.
template <class Real>
__device__ __forceinline__ Pair<Real> sum_over_warp(Pair<Real> term) {
  const bool is_odd = threadIdx.x % 2 != 0;
  Real own = is_odd ? term.im : term.re;
  own += __shfl_xor_sync(whole_warp, is_odd ? term.re : term.im, 1);
  for (int bit = 2; bit < warp_lanes; bit *= 2) own += __shfl_xor_sync(whole_warp, own, bit);
  const Real other = __shfl_xor_sync(whole_warp, own, 1);
  return {is_odd ? other : own, is_odd ? own : other};
}

}  // namespace fringe::gpu
